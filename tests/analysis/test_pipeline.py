"""The whole engine on drawn smears, whose cells and scale are known."""

import json
import math
import subprocess
import sys
from dataclasses import asdict
from itertools import count, islice

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import methods
from analysis.imaging import quality
from analysis.imaging.decoding import Picture
from analysis.labels import Label
from analysis.methods.census import NO_CENTRAL_CELL
from analysis.pipeline import calibrate, caveat, cell_at, examine, in_parallel, survey
from analysis.results import Calibration, Layout, Survey
from analysis.synthetic import draw_smear
from tests.support.engine import examined, labels_at, picture_of, resized

EXPORT = Calibration(0.1, Layout.SINGLE_CELLS, "red cells")
FIELD = Calibration(0.1, Layout.FIELDS, "red cells")


def export(label):
    return next(draw_smear({label: 1})).pixels


def pasted(ground, label, places):
    """A copy of `ground` with a drawn cell, cut out along its outline, centred on each place."""
    source, result = export(label), ground.copy()
    mask = cv2.fillPoly(np.zeros(source.shape[:2], np.uint8), [examined(source, EXPORT).cells[0].outline], 1)
    rows, columns = np.nonzero(mask)
    for x, y in places:
        result[rows + y - 180, columns + x - 180] = source[rows, columns]
    return result


@pytest.fixture(scope="module")
def red_cells():
    """A field of 0.1 µm a pixel with no white cell."""
    drawing = next(draw_smear({Label.LYMPHOCYTE: 1}, layout=Layout.FIELDS))
    pixels, (x, y) = drawing.pixels.copy(), drawing.cells[0][1]
    cv2.circle(pixels, (round(x), round(y)), 60, np.percentile(pixels, 90, axis=(0, 1)).tolist(), cv2.FILLED)
    return resized(pixels, drawing.microns_per_pixel / 0.1)


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_each_cell_of_a_field_is_found_once_at_any_size(field, zoom):
    pixels = resized(field.pixels, zoom)
    scale = calibrate([survey(picture_of(pixels))])[0].microns_per_pixel
    cells = examined(pixels).cells
    assert scale * zoom == pytest.approx(field.microns_per_pixel, rel=0.1)
    assert labels_at(cells, [place for _, place in field.cells], zoom) == [[label] for label, _ in field.cells]
    assert len(cells) == len(field.cells)


def test_a_reduced_picture_reports_full_size_coordinates(field):
    picture = Picture(field.pixels, 4 * field.pixels.shape[1], 4 * field.pixels.shape[0])
    surveyed = survey(picture)
    cells = examine(methods.load("neural"), picture, surveyed, calibrate([surveyed])[0]).cells
    assert labels_at(cells, [place for _, place in field.cells], 4) == [[label] for label, _ in field.cells]


@pytest.mark.parametrize("fault", ["yellow lamp", "uneven light", "pale stain", "eyepiece", "white margin"])
def test_poor_pictures_give_the_same_cells(field, fault):
    pixels, (height, width) = field.pixels, field.pixels.shape[:2]
    if fault == "yellow lamp":
        pixels = pixels * (0.7, 0.55, 0.3)
    elif fault == "uneven light":
        pixels = pixels * np.linspace(1, 0.55, width)[:, None]
    elif fault == "pale stain":
        pixels = 255 * (pixels / 255) ** 0.5
    elif fault == "eyepiece":
        pixels = np.pad(pixels, ((0, 200), (0, 200), (0, 0)), constant_values=8)
    else:
        pixels = np.pad(pixels * (0.7, 0.75, 0.7), ((0, height // 3), (0, 50), (0, 0)), constant_values=255)
    cells = examined(pixels).cells
    assert labels_at(cells, [place for _, place in field.cells]) == [[label] for label, _ in field.cells]
    assert len(cells) == len(field.cells)


def test_red_cells_and_platelets_give_no_cells(red_cells):
    findings = examined(red_cells)
    assert (findings.cells, findings.problem) == ([], None)


def test_a_sheet_of_touching_blasts_is_parted(red_cells):
    x0, y0, x1, y1 = examined(export(Label.BLAST), EXPORT).cells[0].box
    step = round(0.92 * min(x1 - x0, y1 - y0))
    places = [(400 + step * column, 300 + step * row) for row in range(5) for column in range(6)]
    cells = examined(pasted(red_cells, Label.BLAST, places)).cells
    assert labels_at(cells, places) == [[Label.BLAST]] * 30
    assert len(cells) == 30


@pytest.mark.parametrize("by", ["edge", "eyepiece"])
@pytest.mark.parametrize(("cut_at", "counted"), [(360, True), (408, False)])
def test_a_cut_blast_is_raised_but_counted_only_if_most_of_it_is_there(red_cells, by, cut_at, counted):
    pixels = pasted(red_cells, Label.BLAST, [(400, 400)])[:800, :1000]
    field = cv2.circle(np.zeros(pixels.shape[:2], np.uint8), (cut_at + 800, 400), 800, 1, cv2.FILLED)
    (cell,) = examined(pixels[:, cut_at:] if by == "edge" else pixels * field[..., None], FIELD).cells
    assert (cell.counted, cell.label == Label.BLAST, cell.possible_blast) == (counted, counted, not counted)


def test_an_export_counts_only_its_central_cell_but_raises_a_neighbouring_blast():
    ground = export(Label.LYMPHOCYTE)
    central, neighbour = examined(pasted(ground, Label.BLAST, [(265, 265)]), EXPORT).cells
    assert (central.label, central.counted) == (Label.LYMPHOCYTE, True)
    assert (neighbour.label, neighbour.counted, neighbour.possible_blast) == (Label.UNCLASSIFIED, False, True)
    assert len(examined(pasted(ground, Label.SEGMENTED_NEUTROPHIL, [(275, 275)]), EXPORT).cells) == 1


@pytest.mark.parametrize("offset", [0, 12, 25, 35])
def test_an_export_that_is_off_centre_gives_the_same_cell(offset):
    pixels = export(Label.BLAST)
    (expected,), (cell,) = examined(pixels, EXPORT).cells, examined(pixels[:, 2 * offset :], EXPORT).cells
    assert (cell.label, cell.counted) == (Label.BLAST, True)
    assert np.add(cell.box, (2 * offset, 0, 2 * offset, 0)) == pytest.approx(expected.box, abs=4)


def test_an_export_without_a_cell_says_so():
    pixels = np.full((360, 360, 3), 240, np.uint8)
    for x, y in [(60, 60), (300, 60), (60, 300), (300, 300), (180, 50)]:
        cv2.circle(pixels, (x, y), 36, (215, 160, 175), cv2.FILLED, cv2.LINE_AA)
    assert examined(pixels, EXPORT).problem == NO_CENTRAL_CELL


def test_cells_too_coarse_to_classify_are_never_called_normal(field):
    pixels = resized(field.pixels, field.microns_per_pixel / 0.65)
    cells = examined(pixels).cells
    assert [cell.label for cell in cells] == [Label.UNCLASSIFIED] * len(field.cells)
    assert caveat(calibrate([survey(picture_of(pixels))])[0]) == quality.FOUND_ONLY


@pytest.mark.parametrize("method", methods.METHODS)
def test_a_click_gives_the_cell_that_the_analysis_finds_there(field, method):
    engine, picture = methods.load(method), picture_of(field.pixels)
    calibration = Calibration(field.microns_per_pixel, Layout.FIELDS, "red cells")
    found = engine.analyse(picture, calibration).cells
    assert len(found) == len(field.cells)
    for expected in found:
        x, y = expected.outline.mean(axis=0) + 2.5 / field.microns_per_pixel * np.array([0.6, -0.8])
        cell = cell_at(engine, picture, calibration, x, y)
        assert (cell.label, cell.counted) == (expected.label, True)
        assert cell.box == pytest.approx(expected.box, abs=1 / field.microns_per_pixel)


@pytest.mark.parametrize("method", methods.METHODS)
def test_a_click_beside_a_cell_gives_a_circle_and_not_that_cell(method):
    pixels = pasted(np.full((600, 600, 3), 240, np.uint8), Label.LYMPHOCYTE, [(300, 300)])
    cell = cell_at(methods.load(method), picture_of(pixels), FIELD, 390, 300)
    assert (cell.label, cell.counted, cell.nucleus) == (Label.UNCLASSIFIED, True, [])
    assert cell.box == pytest.approx((330, 240, 450, 360), abs=2)


@settings(max_examples=20)
@given(st.sampled_from(methods.METHODS), st.integers(-50, 450), st.integers(-50, 350))
def test_any_click_gives_a_counted_cell_inside_the_image(field, method, x, y):
    engine = methods.load(method)
    cell = cell_at(engine, picture_of(field.pixels[:300, :400]), FIELD, x, y)
    x0, y0, x1, y1 = cell.box
    assert (cell.counted, len(cell.probabilities)) == (True, len(engine.labels))
    assert 0 <= x0 < x1 <= 400
    assert 0 <= y0 < y1 <= 300


@settings(max_examples=40)
@given(st.integers(1, 700), st.integers(1, 500), st.integers(0, 450), st.sampled_from([0.25, 0.6, 1]))
def test_any_crop_gives_a_reason_or_cells_inside_it(field, width, height, offset, zoom):
    pixels = resized(field.pixels, zoom)[int(offset * zoom) :, int(offset * zoom) :][:height, :width]
    findings = examined(pixels)
    assert not (findings.problem and findings.cells)
    for cell in findings.cells:
        x0, y0, x1, y1 = cell.box
        assert 0 <= x0 < x1 <= pixels.shape[1]
        assert 0 <= y0 < y1 <= pixels.shape[0]
        assert math.isclose(cell.probabilities.sum(), 1, abs_tol=1e-3)


def test_a_survey_survives_json(field):
    surveyed = survey(picture_of(field.pixels))
    assert Survey(**json.loads(json.dumps(asdict(surveyed)))) == surveyed


def test_threads_give_identical_results(field):
    def cells(pixels):
        return [(cell.outline.tolist(), cell.probabilities.tolist()) for cell in examined(pixels).cells]

    assert list(in_parallel(cells, [field.pixels] * 3)) == [cells(field.pixels)] * 3


def test_in_parallel_keeps_order_and_draws_only_a_little_ahead():
    numbers = count()
    assert list(islice(in_parallel(lambda number: -number, numbers), 5)) == [0, -1, -2, -3, -4]
    assert next(numbers) < 20


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("cli", {"numpy"}), ("imaging.decoding", {"cv2"}), ("pipeline", set())],
)
def test_imports_stay_light(module, heavy):
    code = f"import sys, analysis.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not (heavy | {"django", "onnxruntime", "sklearn", "skimage"}) & set(loaded)
