"""The engine on real images, which are not part of the repository."""

import csv
import json
import random

import numpy as np
import pytest

from analysis import methods
from analysis.flags import Aml, summarise
from analysis.imaging.decoding import decode
from analysis.labels import Label
from analysis.pipeline import analyse
from analysis.results import Calibration, Layout
from tests.support.engine import examined, picture_of
from tests.support.real_images import DATA, mature_barcelona_cells, needs_real_images

pytestmark = [pytest.mark.slow, needs_real_images]


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def rows():
    return [row for row in table(DATA / "images.csv") if row["split"] == "test"]


def test_a_patient_with_aml_is_flagged():
    assert analyse([DATA / "hopkins/test/Patient_17"]).summary.flags.aml == Aml.SUSPECTED


def test_nineteen_of_twenty_normal_smears_are_counted_whole_and_raise_no_flag():
    """Each image is analysed once, in a smear of a hundred, and the twenty are dealt from those."""
    files = mature_barcelona_cells()
    shuffled = random.Random(0).sample(files, len(files))
    smears = [analyse(shuffled[start : start + 100]) for start in range(0, len(files), 100)]
    assert [smear.summary.differential.leukocytes for smear in smears[:3]] == [100] * 3
    cells = {image.path: image.cells for smear in smears for image in smear.images}
    dealt = [random.Random(seed).sample(files, 100) for seed in range(20)]
    flags = [summarise([cell for file in smear for cell in cells[file]]).flags.aml for smear in dealt]
    assert flags.count(Aml.NO_BLASTS_SEEN) >= 19


@pytest.mark.parametrize(
    ("source", "layout", "scale"),
    [
        ("munich", "single-cells", 0.0707),
        ("bccd", "fields", 0.072),
        ("cellavision", "single-cells", None),
        ("jtsc", "single-cells", None),
        ("chula", "fields", None),
        ("eyepiece-pig", "fields", None),
    ],
)
def test_every_source_is_usable_at_the_right_scale(rows, source, layout, scale):
    images = analyse([DATA / row["path"] for row in rows if row["source"] == source][:30]).images
    assert sum(image.status == "ok" and image.calibration.layout == layout for image in images) >= 29
    if scale:
        assert images[0].calibration.microns_per_pixel == pytest.approx(scale, rel=0.1)


def test_blasts_are_raised_with_up_to_half_beyond_the_edge():
    method, calibration = methods.load("neural"), Calibration(0.0707, Layout.FIELDS, "red cells")
    rows = [row for row in table(DATA / "images.csv") if (row["source"], row["label"]) == ("munich", "blast")]
    raised = {share: [] for share in (0.8, 0.6, 0.5)}
    for row in [row for row in rows if row["split"] == "train"][:25]:
        picture = decode((DATA / row["path"]).read_bytes())
        whole = method.analyse(picture, calibration).cells
        if [cell.label for cell in whole] != [Label.BLAST]:
            continue
        left, _, right, _ = whole[0].box
        for share, answers in raised.items():
            cells = method.analyse(
                picture_of(picture.pixels[:, : round(left + share * (right - left))]), calibration
            ).cells
            answers.append(any(cell.label == Label.BLAST or cell.possible_blast for cell in cells))
    assert all(sum(answers) >= max(10, 0.85 * len(answers)) for answers in raised.values()), raised


def test_the_white_cells_of_camera_fields_are_found(rows):
    fields = [row for row in rows if row["source"] == "bccd"][:30]
    for row, image in zip(fields, analyse(DATA / row["path"] for row in fields).images, strict=True):
        middles = [cell.outline.mean(axis=0) for cell in image.cells]
        for x0, y0, x1, y1 in json.loads(row["boxes"] or "[]"):
            assert sum(x0 < x < x1 and y0 < y < y1 for x, y in middles) == 1, row["path"]


def test_a_small_sheet_of_blasts_never_passes_for_one_harmless_cell():
    patients = {f"Patient_{number}" for number in (13, 16, 24, 29, 67, 70, 81)}
    blasts = [row for row in table(DATA / "images.csv") if row["patient"] in patients and row["label"] == "blast"]
    for seed in range(100, 112):
        cells = (decode((DATA / row["path"]).read_bytes()).pixels for row in random.Random(seed).sample(blasts, 9))
        tiles = [pixels[105:255, 105:255] for pixels in cells]
        found = examined(np.vstack([np.hstack(tiles[start : start + 3]) for start in (0, 3, 6)]))
        assert found.may_show_blast or any(cell.label == Label.BLAST or cell.possible_blast for cell in found.cells)
