"""Each fault of an image gets its own reason, and what is printed on a good one changes nothing."""

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data as photos

from analysis.flags import Aml
from analysis.imaging import quality
from analysis.imaging.framing import view
from analysis.labels import Label
from analysis.pipeline import analyse, calibrate, caveat, survey
from analysis.results import Layout
from analysis.synthetic import draw_smear
from tests.support.engine import examined, labels_at, picture_of, resized

BLACK, WHITE, BLUE, YELLOW = (0, 0, 0), (255, 255, 255), (0, 0, 255), (255, 255, 0)


@pytest.fixture(scope="module")
def normal():
    return next(draw_smear({Label.SEGMENTED_NEUTROPHIL: 2}, layout=Layout.FIELDS)).pixels


def blurred(pixels, sigma=9):
    grain = np.random.default_rng(0).normal(0, 2, (*pixels.shape[:2], 1))
    return (cv2.GaussianBlur(pixels, (0, 0), sigma) + grain).clip(0, 255).astype(np.uint8)


def heaped(pixels):
    """More layers of the same red cells, over all but the white cells."""
    red_cells = np.where(pixels[..., 1:2] > 120, pixels / pixels.max(axis=(0, 1)), 1).astype(np.float32)
    layers = np.prod([np.roll(red_cells, (37 * layer, 83 * layer), (0, 1)) for layer in range(1, 7)], axis=0)
    return np.where(pixels[..., 1:2] > 120, pixels * layers**0.5, pixels)


def form(pixels, ink=(70, 0, 120)):
    page = np.full_like(pixels, 255)
    for line in range(12):
        cv2.putText(page, "Blood count, ward 8, good", (40, 70 + 70 * line), 0, 2, ink, 4, cv2.LINE_AA)
    return page


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda pixels: pixels[..., [1, 1, 1]], quality.NO_COLOUR),
        (lambda pixels: blurred(pixels)[..., [1, 1, 1]], quality.NO_COLOUR),
        (lambda pixels: np.full_like(pixels, 230), quality.BLANK),
        (lambda pixels: pixels // 6, quality.TOO_DARK),
        (np.zeros_like, quality.TOO_DARK),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=1.9), quality.BURNT_OUT),
        (heaped, quality.TOO_THICK),
        (blurred, quality.OUT_OF_FOCUS),
        (lambda pixels: blurred(pixels, 25), quality.OUT_OF_FOCUS),
        (lambda pixels: printed(blurred(pixels), BLACK), quality.OUT_OF_FOCUS),
        (lambda pixels: eyepiece(blurred(pixels)), quality.OUT_OF_FOCUS),
        (lambda pixels: resized(pixels, 0.1), quality.LOW_MAGNIFICATION),
        (lambda pixels: np.tile(resized(pixels, 0.04), (8, 8, 1)), quality.LOW_MAGNIFICATION),
        (lambda pixels: pixels[:20], quality.TOO_SMALL),
        (lambda pixels: pixels[..., [1, 0, 2]], quality.NO_SMEAR),
        (form, quality.NO_SMEAR),
        (lambda pixels: form(pixels, BLACK), quality.NO_SMEAR),
        (lambda _: photos.coffee(), quality.NO_SMEAR),
        (lambda _: photos.immunohistochemistry(), quality.NO_SMEAR),
    ],
    ids=lambda value: value[:28] if isinstance(value, str) else "",
)
def test_an_unusable_image_gives_its_reason_and_no_cells(normal, spoil, problem):
    findings = examined(spoil(normal))
    assert (findings.problem, findings.cells) == (problem, [])


def test_a_portrait_is_no_smear_whatever_is_made_out_in_it():
    findings = examined(photos.astronaut())
    assert findings.problem.startswith(quality.NO_SMEAR) and not findings.cells


def test_a_blast_taken_with_another_objective_than_the_profile_is_not_passed_over(normal, field):
    wrong = [calibrate([survey(picture_of(pixels))], profile=0.5)[0] for pixels in (normal, field.pixels)]
    problems = [examined(*each).problem for each in zip((normal, field.pixels), wrong, strict=True)]
    assert problems == [quality.WRONG_PROFILE, f"{quality.WRONG_PROFILE} {quality.MAY_SHOW_BLAST}"]


def test_glass_that_is_merely_white_is_not_burnt_out(normal):
    cells = examined(cv2.convertScaleAbs(normal, alpha=1.12)).cells
    assert [cell.label for cell in cells] == [Label.SEGMENTED_NEUTROPHIL] * 2


@pytest.mark.parametrize(
    "spoil",
    [lambda pixels: pixels // 6, blurred, heaped, lambda p: p[..., [1, 1, 1]], lambda p: p[..., [1, 0, 2]]],
    ids=["dark", "blurred", "thick", "grey", "green"],
)
def test_a_blast_in_a_poor_image_is_not_passed_over(tmp_path, normal, field, spoil):
    for name, pixels in {"good.bmp": normal, "poor.bmp": spoil(field.pixels)}.items():
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name)
    analysis = analyse([tmp_path])
    good, poor = analysis.images
    assert (good.status, poor.status, poor.cells) == ("ok", "unusable", [])
    assert poor.message.endswith(quality.MAY_SHOW_BLAST)
    assert analysis.summary.flags.aml == Aml.NOT_ASSESSED
    assert quality.BLAST_UNCOUNTED in analysis.summary.flags.message


def test_cells_in_the_blurred_part_of_a_field_are_never_called_normal(field):
    pixels = np.hstack([field.pixels[:, :640], blurred(field.pixels)[:, 640:]])
    surveyed = survey(picture_of(pixels))
    assert caveat(calibrate([surveyed])[0], surveyed.softer_blur) == quality.PARTLY_BLURRED
    cells = examined(pixels).cells
    assert {x < 640 for _, (x, _) in field.cells} == {True, False}
    for label, place in field.cells:
        (cell,) = [cell for cell in cells if cv2.pointPolygonTest(cell.outline, place, False) > 0]
        assert cell.label == label if place[0] < 640 else cell.label in (Label.UNCLASSIFIED, Label.BLAST)


def printed(pixels, ink, ground=None):
    """A caption along the top and a scale bar at the bottom, on boxes if they have a `ground`."""
    pixels, (height, width) = pixels.copy(), pixels.shape[:2]
    unit = width // 40
    if ground:
        cv2.rectangle(pixels, (0, 0), (25 * unit, 2 * unit), ground, cv2.FILLED)
        cv2.rectangle(pixels, (29 * unit, height - 2 * unit), (39 * unit, height - 4), ground, cv2.FILLED)
    cv2.putText(
        pixels, "Blood 0806, Giemsa 100x", (unit, 3 * unit // 2), 0, unit / 22, ink, 1 + unit // 16, cv2.LINE_AA
    )
    return cv2.rectangle(pixels, (30 * unit, height - unit), (38 * unit, height - 2 * unit // 3), ink, cv2.FILLED)


def with_strip(pixels, ink, ground):
    strip = printed(np.full((pixels.shape[0] // 5, pixels.shape[1], 3), ground, np.uint8), ink)
    return np.vstack([pixels, strip])


def eyepiece(pixels):
    height, width = pixels.shape[:2]
    lit = cv2.circle(np.zeros((height, width), np.uint8), (width // 2, height // 2), width * 11 // 20, 1, cv2.FILLED)
    return pixels * lit[..., None] + 3


@pytest.mark.parametrize("layout", [Layout.FIELDS, Layout.SINGLE_CELLS])
@pytest.mark.parametrize(
    "mark",
    [
        lambda pixels: printed(pixels, BLACK),
        lambda pixels: printed(pixels, WHITE),
        lambda pixels: printed(pixels, BLUE),
        lambda pixels: printed(pixels, YELLOW),
        lambda pixels: printed(pixels, BLACK, WHITE),
        lambda pixels: printed(pixels, WHITE, BLACK),
        lambda pixels: with_strip(pixels, WHITE, BLACK),
        lambda pixels: with_strip(pixels, BLUE, WHITE),
        lambda pixels: with_strip(pixels, WHITE, (20, 40, 110)),
        lambda pixels: printed(eyepiece(pixels), WHITE),
    ],
)
def test_print_and_surrounds_change_neither_cells_nor_scale(field, layout, mark):
    drawing = field if layout == Layout.FIELDS else next(draw_smear({Label.BLAST: 1}))
    plain = cv2.convertScaleAbs(drawing.pixels, alpha=0.8)
    marked = cv2.imdecode(cv2.imencode(".jpg", mark(plain))[1], cv2.IMREAD_COLOR)
    (expected,), (calibration,) = (calibrate([survey(picture_of(pixels))]) for pixels in (plain, marked))
    assert calibration.layout == layout
    assert calibration.microns_per_pixel == pytest.approx(expected.microns_per_pixel, rel=0.06)
    cells = examined(marked, calibration).cells
    assert labels_at(cells, [place for _, place in drawing.cells]) == [[label] for label, _ in drawing.cells]
    assert len(cells) == len(drawing.cells)


@pytest.mark.parametrize("zoom", [1, 0.25])
def test_a_row_of_dark_nuclei_is_not_taken_for_letters(zoom):
    exports = draw_smear({Label.SEGMENTED_NEUTROPHIL: 3, Label.LYMPHOCYTE: 3})
    row = np.hstack([drawing.pixels[:, 90:270] for drawing in exports])
    pixels = resized(cv2.addWeighted(np.vstack([row, row]), 1.2, np.vstack([row, row]), 0, -55), zoom)
    seen = view(pixels)
    assert seen.lit.all()
    assert np.array_equal(seen.pixels, pixels)
    assert survey(picture_of(pixels)).plain


def test_a_large_photo_decoded_reduced_gives_cells_in_its_own_pixels(tmp_path, field):
    Image.fromarray(resized(field.pixels, 3)).save(tmp_path / "photo.jpg", quality=90)
    (image,) = analyse([tmp_path]).images
    assert image.picture(1800).pixels.shape == (1440, 1920, 3)
    assert labels_at(image.cells, [place for _, place in field.cells], 3) == [[label] for label, _ in field.cells]
