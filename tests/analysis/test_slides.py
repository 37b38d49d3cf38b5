import argparse
import json
import sys
from dataclasses import replace
from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from analysis import cli, pipeline
from analysis.imaging.decoding import Refused
from analysis.imaging.slides import search
from analysis.imaging.slides.files import is_slide
from analysis.imaging.slides.monolayer import Unusable, find_monolayer
from analysis.imaging.slides.regions import Grid
from analysis.imaging.slides.scan import Scan, checked_size
from analysis.labels import Label
from tests.support.pyramids import (
    FIELD,
    MONOLAYER,
    NAME,
    PLACES,
    damage,
    draw,
    feathered,
    film,
    glass_of,
    monolayer,
    shows_ink,
    thick,
    write_slide,
)

pytestmark = pytest.mark.slow


def middles(image):
    return np.array([np.reshape(cell.box, (2, 2)).mean(axis=0) for cell in image.cells])


def tiff(*pages):
    """Each page is its side, and how it is written."""
    file = BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for side, options in pages:
            writer.write(np.zeros((side, side, 3), np.uint8), metadata=None, **options)
    return file


TILED, PREVIEW = {"tile": (64, 64)}, {"tile": (64, 64), "subfiletype": 1}


@pytest.mark.parametrize(
    "pages",
    [[(256, {})], [(256, TILED)], [(256, TILED)] * 2, [(256, TILED), (64, PREVIEW)], [(256, TILED), (64, {})]],
    ids=["plain", "tiled", "two fields", "with a preview", "with a smaller field"],
)
def test_a_tiff_of_fields_is_no_slide(pages):
    assert not is_slide(tiff(*pages))


def test_a_large_pyramid_is_a_slide_even_without_a_label(tmp_path):
    with write_slide(tmp_path / "s", film(4), layout="generic", label=False).open("rb") as file:
        assert is_slide(file)


@pytest.mark.parametrize("layout", ["aperio", "generic", "ndpi"])
def test_each_kind_of_file_gives_its_monolayer_and_never_its_label(tmp_path, layout):
    path = write_slide(tmp_path / "named.jpg", film(1), layout=layout)
    with path.open("rb") as file:
        assert is_slide(file)
    scan = Scan(path)
    found = find_monolayer(scan)
    assert (found.calibration.microns_per_pixel, found.calibration.scale_from) == (0.25, "the scanner")
    edges = np.flatnonzero(found.squares.all(axis=0))[[0, -1]] + (0, 1)
    assert edges * scan.width / found.squares.shape[1] == pytest.approx(MONOLAYER, abs=200)
    assert found.squares.sum() == np.ptp(edges) * len(found.squares)
    assert not any(shows_ink(scan.tile(halvings, 0, 0)) for halvings in range(16))

    path.write_bytes(path.read_bytes()[:-20_000])
    with pytest.raises(Refused, match="cut short"):
        checked_size(path)


def test_analyze_stops_at_the_target_with_cells_from_all_over_the_monolayer(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    path = write_slide(tmp_path / "in" / "film.svs", film())
    cli.add_arguments(parser := argparse.ArgumentParser())
    assert not cli.run(parser.parse_args([str(path), "--target=20", "--json", f"--overlays={tmp_path / 'out'}"]))
    printed = capsys.readouterr().out
    [slide], counts = json.loads(printed)["images"], json.loads(printed)["differential"]["counts"]
    assert (slide["status"], slide["width"], slide["height"]) == ("ok", 8 * FIELD, 2 * FIELD)
    assert 20 <= sum(counts.values()) == counts["segmented_neutrophil"] + counts["lymphocyte"] <= 25
    assert {cell["box"][0] // FIELD for cell in slide["cells"]} == {2, 3, 4}
    assert {cell["box"][1] // FIELD for cell in slide["cells"]} == {0, 1}
    overlays = list((tmp_path / "out").iterdir())
    assert len(overlays) == len(slide["regions"])
    assert NAME not in printed and not any(shows_ink(Image.open(overlay)) for overlay in overlays)


def test_cells_on_seams_and_corners_count_once(tmp_path):
    seams = [Grid(FIELD, FIELD, 0.25).region(number).square[2] for number in (1, 2)]
    places = [(x, y) for x in seams for y in seams]
    for step, along in enumerate([70, 170, 260, 450, 570, 770, 860, 950]):
        places += [(seams[step % 2] + step % 3 - 1, along), (along, seams[step % 2] + step % 5 - 2)]
    labels = [Label.SEGMENTED_NEUTROPHIL, Label.LYMPHOCYTE, Label.MONOCYTE, Label.BLAST] * 5
    [slide] = pipeline.analyse([write_slide(tmp_path / "s", [[draw(list(zip(labels, places, strict=True)))]])]).images
    nearest = [np.hypot(*(np.array(places) - middle).T).argmin() for middle in middles(slide)]
    assert sorted(nearest) == list(range(20)) and all(cell.counted for cell in slide.cells)
    assert "holds only 20 leukocytes, short of the target of 400" in slide.message


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(50, 200_000), st.integers(50, 200_000), st.floats(0.05, 1.1), st.floats(0, 1), st.floats(0, 1))
def test_every_pixel_is_in_one_square(width, height, scale, across, down):
    grid = Grid(width, height, scale)
    x0, y0, x1, y1 = grid.region(number := grid.number_at(across * width, down * height)).square
    assert grid.number_at(x0, y0) == grid.number_at(x1 - 1, y1 - 1) == number
    assert x1 == width or grid.region(number + 1).square[0] == x1
    assert y1 == height or grid.region(number + grid.columns).square[1] == y1


def test_a_film_with_few_cells_ends_at_its_limit_having_read_only_where_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "MOST_AREA", 0.018)
    monkeypatch.setattr(search, "_PROOF", 0)
    one = draw([(Label.BLAST, (500, 500))])
    result = pipeline.analyse([write_slide(tmp_path / "s", [[one] * 3] * 3)], target=20)
    [slide] = result.images
    assert "ended at its limit, after 0.37 of 0.59 mm²" in slide.message
    assert 3 <= len(slide.cells) < 9 and len(slide.slide.findings) <= 2 * len(slide.cells)
    assert result.summary.flags.aml == "aml_suspected"


def test_on_a_pale_stain_no_square_is_passed_over(tmp_path):
    field = draw(list(zip([Label.BLAST, Label.LYMPHOCYTE] * 6, PLACES, strict=True)))
    clear = field / glass_of(field)
    clear[..., 2] = clear[..., 1] * (clear[..., 2] / clear[..., 1]) ** 0.17  # from afar, only lymphocytes look purple
    scan = Scan(write_slide(tmp_path / "s", [[(clear * glass_of(field)).clip(0, 255).astype(np.uint8)]]))
    fresh = search.Search.begin(scan)
    deceived = replace(fresh, plain=10)  # by some specks of stain
    regions = [len(each.next_round(scan, counted, 400)[1]) for each, counted in [(fresh, 0), (deceived, 30)]]
    assert regions == [9, 9] and len(deceived.next_round(scan, 10, 400)[1]) < 9


@pytest.mark.parametrize("stated", [None, 0.1, 0.5, 352.8])
def test_a_scale_that_the_red_cells_contradict_is_not_used(tmp_path, stated):
    found = find_monolayer(Scan(write_slide(tmp_path / "s", [[monolayer()]], stated=stated))).calibration
    assert (found.microns_per_pixel, found.scale_from) == (pytest.approx(0.25, rel=0.1), "red cells")


def coarse(times):
    return np.tile(cv2.resize(monolayer(), (FIELD // times,) * 2, interpolation=cv2.INTER_AREA), (times, times, 1))


@pytest.mark.parametrize(
    ("field", "stated", "reason"),
    [
        (lambda: thick(monolayer(), 5), 0.25, "No monolayer"),
        (lambda: feathered(monolayer(), 0.08), 0.25, "No monolayer"),
        (lambda: feathered(monolayer(), 0), 0.25, "No monolayer"),
        (lambda: cv2.GaussianBlur(monolayer(), (0, 0), 4.5), 0.25, "blurred"),
        (lambda: coarse(8), 2.0, r"too coarse to classify cells \(2 µm"),
        (lambda: coarse(8), None, "too coarse"),
    ],
    ids=["thick", "feathered", "bare", "blurred", "coarse", "coarse with no scale"],
)
def test_a_slide_that_can_give_no_cells_says_why(tmp_path, field, stated, reason):
    with pytest.raises(Unusable, match=reason):
        find_monolayer(Scan(write_slide(tmp_path / "s", [[field()]], stated=stated)))


def test_on_a_scan_too_coarse_to_classify_cells_are_only_found(tmp_path):
    result = pipeline.analyse([write_slide(tmp_path / "s", [[coarse(2)]], stated=0.55)], target=20)
    assert "too coarse to classify" in result.images[0].message
    assert {cell.label for cell in result.images[0].cells} == {Label.UNCLASSIFIED}
    assert result.summary.flags.aml != "no_blasts_seen"


def test_a_damaged_tile_loses_its_own_regions_and_is_no_normal_result(tmp_path):
    path = write_slide(tmp_path / "s", [[monolayer()] * 3])
    damage(path, *PLACES[0])
    result = pipeline.analyse([path])
    [slide] = result.images
    assert slide.status == "refused" and "regions are damaged" in slide.message
    assert (middles(slide)[:, 0] > FIELD).sum() == 24 < len(slide.cells) < 36
    assert "could not be read" in result.summary.flags.message


def test_without_openslide_a_slide_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openslide", None)
    with pytest.raises(Refused, match=r"wbcportal\[slides\]"):
        Scan(write_slide(tmp_path / "s", [[monolayer()]]))
