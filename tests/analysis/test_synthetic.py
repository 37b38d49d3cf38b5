from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from math import dist
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from analysis.flags import Aml, Rules
from analysis.labels import IMMATURE_GRANULOCYTES, Label
from analysis.pipeline import Analysis, analyse
from analysis.results import Layout
from analysis.synthetic import Drawing, draw_smear, draw_unusable
from analysis.synthetic.appearance import APPEARANCES

MATURE = {Label.SEGMENTED_NEUTROPHIL: 32, Label.LYMPHOCYTE: 16, Label.MONOCYTE: 4, Label.EOSINOPHIL: 2}
in_both_layouts = pytest.mark.parametrize("layout", [Layout.SINGLE_CELLS, Layout.FIELDS])


def analysed(drawings: Iterable[Drawing], folder: Path) -> Analysis:
    for number, drawing in enumerate(drawings):
        (folder / f"{number:03}.jpg").write_bytes(drawing.jpeg())
    return analyse([folder])


def group(label: Label) -> Label:
    """The stages of a maturing granulocyte shade into each other, for people too."""
    return Label.MYELOCYTE if label in IMMATURE_GRANULOCYTES else label


@in_both_layouts
def test_the_cells_asked_for_are_drawn_in_a_shuffled_order(layout: Layout) -> None:
    counts = {Label.LYMPHOCYTE: 10, Label.BLAST: 9}
    labels = [label for drawing in draw_smear(counts, layout=layout) for label, _ in drawing.cells]
    assert Counter(labels) == counts
    assert labels not in (sorted(labels), sorted(labels, reverse=True))


def test_a_seed_fixes_every_image_and_no_image_repeats() -> None:
    def files(count: int, seed: int) -> list[bytes]:
        return [drawing.jpeg() for drawing in draw_smear({Label.LYMPHOCYTE: count}, seed=seed)]

    first = files(3, seed=1)
    assert files(3, seed=1) == first
    assert len({*first, *files(3, seed=2), *files(4, seed=1)}) == 10


def test_a_field_keeps_its_cells_apart_and_off_the_edge() -> None:
    for field in draw_smear(MATURE, layout=Layout.FIELDS):
        centres = np.array([centre for _, centre in field.cells]) * field.microns_per_pixel
        size = np.array(field.pixels.shape[1::-1]) * field.microns_per_pixel
        assert min(dist(*pair) for pair in combinations(centres, 2)) > 20
        assert min(centres.min(), (size - centres).min()) > 12


@pytest.mark.parametrize(
    ("counts", "layout", "message"),
    [
        ({Label.SMUDGE: 1}, Layout.FIELDS, "Cannot draw smudge: choose from"),
        ({Label.BLAST: -1}, Layout.FIELDS, "negative"),
        ({Label.BLAST: 1}, Layout.AUTO, "Choose the layout"),
    ],
)
def test_what_cannot_be_drawn_is_refused_at_once(counts: dict[Label, int], layout: Layout, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        draw_smear(counts, layout=layout)


@pytest.mark.slow
@in_both_layouts
def test_the_engine_finds_the_scale_and_each_cell_once_and_names_it(layout: Layout, tmp_path: Path) -> None:
    drawings = list(draw_smear(dict.fromkeys(APPEARANCES, 6), layout=layout))
    misnamed = []
    for drawing, image in zip(drawings, analysed(drawings, tmp_path).images, strict=True):
        assert image.calibration and image.calibration.layout is layout
        assert image.calibration.microns_per_pixel == pytest.approx(drawing.microns_per_pixel, rel=0.1)
        cells = [cell for cell in image.cells if cell.label is not Label.PLATELET]
        assert len(cells) == len(drawing.cells)
        for label, (x, y) in drawing.cells:
            [cell] = [cell for cell in cells if cell.box[0] < x < cell.box[2] and cell.box[1] < y < cell.box[3]]
            if group(cell.label) is not group(label):
                misnamed.append((label, cell.label))
    assert len(misnamed) <= 2, misnamed


@pytest.mark.slow
@in_both_layouts
@pytest.mark.parametrize(
    ("extra", "aml", "left_shift"),
    [
        pytest.param({Label.BAND_NEUTROPHIL: 2, Label.BASOPHIL: 1}, Aml.NO_BLASTS_SEEN, False, id="normal"),
        pytest.param({Label.BAND_NEUTROPHIL: 10, Label.MYELOCYTE: 4}, Aml.NO_BLASTS_SEEN, True, id="left shift"),
        pytest.param({Label.BLAST: 30}, Aml.SUSPECTED, False, id="AML"),
    ],
)
def test_a_drawn_smear_raises_the_flags_of_its_disease(
    extra: dict[Label, int], aml: Aml, left_shift: bool, layout: Layout, tmp_path: Path
) -> None:
    flags = analysed(draw_smear(MATURE | extra, layout=layout), tmp_path).summary.flags
    assert (flags.aml, flags.left_shift, flags.apl) == (aml, left_shift, False)


def test_drawn_blasts_are_far_from_the_apl_threshold(tmp_path: Path) -> None:
    images = analysed(draw_smear({Label.BLAST: 20}), tmp_path).images
    scores = [cell.apl_score for image in images for cell in image.cells if cell.apl_score is not None]
    assert fmean(scores) < 0.7 * Rules().apl_score


def test_unusable_fields_are_each_turned_down_for_their_own_reason(tmp_path: Path) -> None:
    analysis = analysed(draw_unusable(), tmp_path)
    assert [image.status for image in analysis.images] == ["unusable"] * 3
    assert len({image.message for image in analysis.images}) == 3
    assert analysis.summary.flags.aml is Aml.NOT_ASSESSED
