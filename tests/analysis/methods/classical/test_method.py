"""The shipped model on drawn smears, through the product's own path."""

import json
import re
import shutil
import subprocess
import sys
from argparse import ArgumentParser

import numpy as np
import pytest
from PIL import Image

from analysis import cli, methods, pipeline
from analysis.flags import Aml
from analysis.imaging.decoding import Picture
from analysis.labels import Label
from analysis.methods.classical import model
from analysis.results import Calibration, Layout
from analysis.synthetic import draw_smear

pytestmark = pytest.mark.slow

MATURE = {Label.SEGMENTED_NEUTROPHIL: 32, Label.LYMPHOCYTE: 16, Label.MONOCYTE: 4, Label.EOSINOPHIL: 2}
EXPORT = Calibration(0.1, Layout.SINGLE_CELLS, "red cells")
in_both_layouts = pytest.mark.parametrize("layout", [Layout.SINGLE_CELLS, Layout.FIELDS])


def saved(folder, counts, layout=Layout.SINGLE_CELLS, change=lambda pixels: pixels):
    for number, drawing in enumerate(draw_smear(counts, layout=layout)):
        Image.fromarray(change(drawing.pixels)).save(folder / f"{number:03}.bmp")
    return folder


def picture_of(label):
    return Picture(next(draw_smear({label: 1})).pixels, 360, 360)


@in_both_layouts
def test_a_normal_smear_is_counted_and_not_referred(tmp_path, layout):
    result = pipeline.analyse([saved(tmp_path, MATURE, layout)], "classical")
    differential = result.summary.differential
    assert (differential.count({Label.BLAST}), differential.leukocytes) == (0, 54)
    assert result.summary.flags.undecided <= 1  # the thresholds allow some normal smears a possible blast
    unnamed = differential.count({Label.UNCLASSIFIED})
    assert unnamed <= 4 and 30 - unnamed <= differential.count({Label.NEUTROPHIL}) <= 34
    assert differential.count({Label.LYMPHOCYTE}) == pytest.approx(16, abs=2)
    assert sum(image.screen >= 0.5 for image in result.images) <= len(result.images) / 10


@in_both_layouts
def test_a_smear_with_many_blasts_is_aml_suspected(tmp_path, layout):
    result = pipeline.analyse([saved(tmp_path, {Label.BLAST: 10, Label.SEGMENTED_NEUTROPHIL: 8}, layout)], "classical")
    assert result.summary.flags.aml == Aml.SUSPECTED
    assert all(image.screen >= 0.5 for image in result.images if any(c.label == Label.BLAST for c in image.cells))


def test_cells_of_other_classes_are_left_to_a_person(tmp_path):
    counts = {Label.PROMYELOCYTE: 6, Label.MYELOCYTE: 6, Label.NRBC: 6}
    cells = [cell for image in pipeline.analyse([saved(tmp_path, counts)], "classical").images for cell in image.cells]
    assert len(cells) == 18
    assert sum(cell.label == Label.UNCLASSIFIED for cell in cells) >= 15
    assert {cell.label for cell in cells} <= {*methods.load("classical").labels, Label.UNCLASSIFIED}


def test_cells_in_a_stain_like_none_that_was_learnt_are_not_named():
    method = methods.load("classical")
    for drawing in draw_smear({Label.SEGMENTED_NEUTROPHIL: 3, Label.LYMPHOCYTE: 3}):
        green = Picture(np.ascontiguousarray(drawing.pixels[..., [0, 2, 1]]), 360, 360)
        assert {cell.label for cell in method.analyse(green, EXPORT).cells} <= {Label.UNCLASSIFIED}


def test_an_image_too_coarse_to_show_chromatin_is_neither_named_nor_screened_negative():
    coarse = Picture(np.asarray(Image.fromarray(picture_of(Label.SEGMENTED_NEUTROPHIL).pixels).reduce(6)), 60, 60)
    findings = methods.load("classical").analyse(coarse, Calibration(0.6, Layout.SINGLE_CELLS, "red cells"))
    assert ([cell.label for cell in findings.cells], findings.screen) == ([Label.UNCLASSIFIED], None)


def test_an_image_without_a_white_cell_has_no_cell_and_no_verdict():
    [drawing] = draw_smear({Label.LYMPHOCYTE: 1}, layout=Layout.FIELDS)
    (x, _), pixels = drawing.cells[0][1], drawing.pixels
    red_cells = Picture(np.ascontiguousarray(pixels[:300, :300] if x > 640 else pixels[:300, -300:]), 300, 300)
    for layout in (Layout.FIELDS, Layout.SINGLE_CELLS):
        findings = methods.load("classical").analyse(red_cells, Calibration(0.125, layout, "red cells"))
        assert (findings.cells, findings.screen, bool(findings.problem)) == ([], None, layout == Layout.SINGLE_CELLS)


@pytest.mark.parametrize(("name", "screened"), [("classical", True), ("classical:paper", True), ("neural", False)])
def test_analyze_prints_the_scope_and_the_screen(tmp_path, capsys, name, screened):
    parser = ArgumentParser()
    cli.add_arguments(parser)
    arguments = [str(saved(tmp_path, {Label.LYMPHOCYTE: 2})), "--method", name]
    assert cli.run(parser.parse_args([*arguments, "--json"])) == 0
    result = json.loads(capsys.readouterr().out)
    assert [image["screen"] is not None for image in result["images"]] == [screened] * 2
    assert ("basophils and blasts" in result["scope"]) == screened
    cli.run(parser.parse_args(arguments))
    assert ("basophils and blasts" in capsys.readouterr().out) == screened


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        (
            "classical",
            {"Colour plane", "Colour clusters", "Wavelet bands", "Wavelet threshold", "Masks", "Texture codes"},
        ),
        ("classical:paper", {"Colour clusters", "Wavelet bands", "Wavelet threshold", "Edges", "Texture codes"}),
        ("neural", {"Window", "Outline map"}),
    ],
)
def test_an_explanation_shows_the_stages_of_the_outline_that_was_reported(name, titles):
    method, picture = methods.load(name), picture_of(Label.MONOCYTE)
    [cell] = method.analyse(picture, EXPORT).cells
    trace = pipeline.explain(method, picture, EXPORT, cell.box)
    assert titles <= {stage.title for stage in trace.stages}
    assert all((stage.pixels.dtype, stage.pixels.shape[2]) == (np.uint8, 3) for stage in trace.stages)
    assert all(re.fullmatch(r"[\d.]+ µm²?", value) for _, value in trace.measurements)
    (x, y), (across, down) = cell.outline.T, np.roll(cell.outline, 1, axis=0).T
    area = abs(x @ down - y @ across) / 2 * EXPORT.microns_per_pixel**2
    assert float(dict(trace.measurements)["Cell area"].split()[0]) == pytest.approx(area, rel=0.08)


@pytest.mark.parametrize("name", methods.METHODS)
@pytest.mark.parametrize("box", [(0, 0, 1, 1), (900, 900, 950, 950)])
def test_a_box_without_a_cell_is_explained_without_measuring_one(name, box):
    trace = pipeline.explain(methods.load(name), picture_of(Label.LYMPHOCYTE), EXPORT, box)
    assert trace.stages
    assert "Cell area" not in dict(trace.measurements)


def test_an_analysis_needs_neither_scikit_learn_nor_the_network(tmp_path):
    script = (
        "import sys; from analysis.pipeline import analyse; analyse(sys.argv[1:], 'classical'); print(*sys.modules)"
    )
    folder = saved(tmp_path, {Label.EOSINOPHIL: 1})
    modules = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True).stdout
    assert {"pywt", "sklearn", "onnxruntime"} & set(modules.split()) == {"pywt"}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "settings.json").unlink(), "settings.json"),
        (lambda folder: (folder / "settings.json").write_text('{"format": 99}'), "format 99"),
        (lambda folder: (folder / "default.npz").write_bytes(b"PK\3\4 cut short"), "not a usable"),
        (lambda folder: np.savez(folder / "default.npz", **{"ensemble.centre": np.array([{}])}), "allow_pickle=False"),
    ],
)
def test_a_damaged_model_folder_is_refused(tmp_path, damage, message):
    damage(shutil.copytree(model.SHIPPED, tmp_path / "model"))
    with pytest.raises(ValueError, match=message):
        methods.load(str(tmp_path / "model"))


@pytest.mark.parametrize(
    ("name", "message"), [("classic", "choose from neural, classical"), ("classical:lbp", "DATA --variant lbp")]
)
def test_a_method_that_is_not_there_says_what_to_do(name, message):
    with pytest.raises(ValueError, match=message):
        methods.load(name)
