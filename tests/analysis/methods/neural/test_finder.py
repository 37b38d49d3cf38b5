import cv2
import numpy as np
import pytest

from analysis import methods
from analysis.imaging.decoding import Picture
from analysis.labels import Label
from analysis.methods.neural.finder import Finder, peaks
from analysis.methods.scene import Scene
from analysis.results import Calibration, Layout
from analysis.synthetic import draw_smear

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def field():
    return next(draw_smear({Label.SEGMENTED_NEUTROPHIL: 4, Label.BLAST: 4}, layout=Layout.FIELDS, seed=2))


def picture(pixels):
    return Picture(np.ascontiguousarray(pixels), *pixels.shape[1::-1])


def cells_in(pixels, scale):
    return methods.load("neural").analyse(picture(pixels), Calibration(scale, Layout.FIELDS, "red cells")).cells


@pytest.mark.parametrize("tile", [64, 136])
def test_tiles_join_without_a_seam(field, tile):
    overview = Scene(picture(field.pixels), field.microns_per_pixel).overview[:-3, :-5]
    np.testing.assert_allclose(Finder().map(overview, tile), Finder().map(overview, 4096), atol=1e-4)


def test_each_cell_has_one_clear_peak_near_its_middle(field):
    scene = Scene(picture(field.pixels), field.microns_per_pixel)
    zoom = field.pixels.shape[1] / scene.overview.shape[1]
    found = np.array(peaks(Finder().map(scene.overview), 0.45))[:, :2] * zoom
    microns = np.linalg.norm(found[:, None] - [centre for _, centre in field.cells], axis=2) * field.microns_per_pixel
    assert len(found) == len(field.cells)
    assert microns.min(axis=0).max() < 2


def test_stain_deposit_is_no_cell(field):
    rng, dirty = np.random.default_rng(0), field.pixels.copy()
    for middle in rng.uniform(0, dirty.shape[1::-1], (12, 2)):
        if min(np.linalg.norm(middle - centre) for _, centre in field.cells) > 150:
            for x, y in (middle + rng.normal(0, 14, (40, 2))).astype(int).tolist():
                cv2.circle(dirty, (x, y), int(rng.integers(1, 6)), (70, 40, 110), cv2.FILLED, cv2.LINE_AA)
    assert len(cells_in(dirty, field.microns_per_pixel)) == len(field.cells)


def chequered(pixels):
    rows, columns = np.indices(pixels.shape[:2])
    squares = ((rows // 9 + columns // 9) % 2 == 0) & (pixels[..., 1] < 110)
    return np.where(squares[..., None], (20, 150, 200), pixels).astype(np.uint8)


def giant(pixels):
    return cv2.resize(pixels[110:250, 110:250], pixels.shape[1::-1])


@pytest.mark.parametrize("change", [chequered, lambda pixels: pixels[..., [1, 0, 2]], giant])
def test_a_smear_of_cells_unlike_any_that_it_learnt_from_never_reads_as_normal(change):
    cells = []
    for drawing in draw_smear({Label.LYMPHOCYTE: 20, Label.SEGMENTED_NEUTROPHIL: 35}, seed=1):
        calibration = Calibration(drawing.microns_per_pixel, Layout.SINGLE_CELLS, "red cells")
        cells += methods.load("neural").analyse(picture(change(drawing.pixels)), calibration).cells
    assert sum(cell.label is Label.UNCLASSIFIED for cell in cells) > len(cells) / 5


@pytest.mark.parametrize("microns", [0.6, 0.8, 1.05])
def test_even_small_cells_are_found_through_a_weak_objective(microns):
    field = next(draw_smear({Label.LYMPHOCYTE: 4, Label.SEGMENTED_NEUTROPHIL: 4}, layout=Layout.FIELDS))
    pale, zoom = (255 * (field.pixels / 255) ** 0.5).astype(np.uint8), field.microns_per_pixel / microns
    coarse = cv2.resize(pale, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    assert len(cells_in(coarse, microns)) == len(field.cells)


def test_red_cells_that_overlap_are_no_cell():
    stain = np.zeros((900, 1200, 3), np.float32)
    for number, (row, column) in enumerate(np.ndindex(6, 8)):
        for shift in (0, 15 + number // 2) if number % 3 == 0 else (0,):
            disc = cv2.circle(
                np.zeros(stain.shape[:2], np.float32), (70 + 150 * column + shift, 75 + 150 * row), 35, 1, -1
            )
            stain += disc[..., None] * (0.35, 0.6, 0.4)
    assert cells_in(cv2.GaussianBlur(245 * np.exp(-stain), (0, 0), 1.5).astype(np.uint8), 0.1) == []
