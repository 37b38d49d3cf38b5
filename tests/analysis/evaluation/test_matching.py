from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from analysis.datasets import DatasetError, Sample
from analysis.evaluation.matching import compare
from analysis.labels import Label
from analysis.pipeline import ImageResult
from analysis.results import Calibration, Layout, Survey

CORNER = (0, 0, 20, 20)


def compared(cells, layout=Layout.SINGLE_CELLS, label=Label.MONOCYTE, **truth):
    calibration = Calibration(0.1, layout, "red cells")
    image = ImageResult(Path("a.jpg"), survey=Survey(100, 100), calibration=calibration, cells=cells)
    return compare(Sample(image.path, "lab", "test", label=label, **truth), image, [Label.BLAST])


def test_the_label_is_about_the_central_cell_and_never_its_neighbour(cell):
    neighbour = cell(Label.MONOCYTE, CORNER)
    assert compared([neighbour, cell(Label.BLAST)], Layout.FIELDS).answer == Label.BLAST
    assert compared([neighbour]).answer == "missed"


def test_a_camera_views_only_cell_may_lie_anywhere_unless_the_label_is_a_platelet(cell):
    assert compared([cell(Label.MONOCYTE, CORNER)], Layout.FIELDS).right
    assert compared([cell(Label.MONOCYTE, CORNER)], Layout.FIELDS, Label.PLATELET).right
    assert not compared([cell(Label.MONOCYTE)], Layout.FIELDS, Label.PLATELET).right


def test_detection_tells_found_missed_and_false_cells(cell):
    cells = [
        cell(Label.BASOPHIL, CORNER),
        cell(Label.MONOCYTE),
        cell(Label.BLAST, (80, 0, 100, 20)),
        cell(Label.BLAST, (80, 90, 100, 100), counted=False),
        cell(Label.PLATELET, (70, 70, 75, 75)),
    ]
    outcome = compared(cells, kind="field", boxes=(CORNER, (37, 37, 63, 63), (0, 80, 20, 100)))
    assert vars(outcome.detection) == {
        "found": 2,
        "missed": [(0, 80, 20, 100)],
        "false": [(80, 0, 100, 20)],
        "counted": 3,
    }
    assert outcome.answer == Label.MONOCYTE  # in the largest box


def test_dice_of_the_cell_and_of_its_nucleus(cell, tmp_path):
    levels = np.zeros((100, 100), np.uint8)
    levels[40:60, 40:70] = 128
    levels[45:55, 45:55] = 255
    Image.fromarray(levels).save(mask := tmp_path / "mask.png")
    found = cell(Label.MONOCYTE, nucleus=[cell(Label.MONOCYTE, (45, 45, 50, 55)).outline])
    outcome = compared([found, cell(Label.BLAST, CORNER, counted=False)], mask=mask)
    assert (outcome.cell_dice, outcome.nucleus_dice) == pytest.approx((800 / 1000, 100 / 150))
    assert compared([], mask=mask).cell_dice == 0


@pytest.mark.parametrize(
    ("shape", "level", "message"), [((50, 100), 255, "is 100×50"), ((100, 100), 2, "nearly black")]
)
def test_a_mask_that_would_score_wrongly_is_refused(tmp_path, shape, level, message):
    Image.fromarray(np.full(shape, level, np.uint8)).save(mask := tmp_path / "mask.png")
    with pytest.raises(DatasetError, match=message):
        compared([], mask=mask)
