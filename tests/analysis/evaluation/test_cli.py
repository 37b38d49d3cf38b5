"""The command, on drawn images and through the real engine."""

import argparse
import csv
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from analysis import pipeline
from analysis.evaluation import cli
from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear, draw_unusable
from tests.support.real_images import DATA, needs_real_images

CELLS = {Label.BLAST: 4, Label.SEGMENTED_NEUTROPHIL: 4, Label.EOSINOPHIL: 2}
AWKWARD = '<script>"[/bold]" & Zürich'


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments, status=0):
        parser = argparse.ArgumentParser()
        cli.add_arguments(parser)
        assert cli.run(parser.parse_args(map(str, arguments))) == status
        return capsys.readouterr()

    return evaluate


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for number, drawing in enumerate(draw_smear(CELLS)):
        folder = root / f"{drawing.cells[0][0].text}s"
        folder.mkdir(exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(drawing.jpeg())
    return root


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """One patient's cells, one of them mislabelled and one repeated; two bad files; and a field with a box too many."""
    root = tmp_path_factory.mktemp("listed")
    drawings = list(draw_smear(CELLS))
    mature = next(drawing for drawing in drawings if drawing.cells[0][0] == Label.EOSINOPHIL)
    rows = [(each.jpeg(), AWKWARD, "blast" if each is mature else each.cells[0][0], "P1", "") for each in drawings]
    rows.append(next(row for row in rows if row[2] == Label.SEGMENTED_NEUTROPHIL))
    rows += [(data, AWKWARD, "monocyte", "P1", "") for data in (b"text", list(draw_unusable())[1].jpeg())]
    (field,) = draw_smear({Label.SEGMENTED_NEUTROPHIL: 3}, layout=Layout.FIELDS)
    boxes = [[x - 55, y - 55, x + 55, y + 55] for _, (x, y) in field.cells] + [[0, 0, 40, 40]]
    rows.append((field.jpeg(), "camera", "", "", json.dumps(boxes)))
    with (root / "images.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["path", "split", "source", "label", "patient", "boxes"])
        for number, (data, *truth) in enumerate(rows):
            (root / f"{number}.jpg").write_bytes(data)
            table.writerow([f"{number}.jpg", "test", *truth])
    (root / "patients.csv").write_text("patient,diagnosis\nP1,AML\n")
    return root


def test_json_holds_every_image_whatever_became_of_it(evaluate, listed):
    card = json.loads(evaluate(listed, "--json").out, parse_constant=pytest.fail)
    cells, camera = card["sources"][AWKWARD], card["sources"]["camera"]
    assert cells["images"] == {"total": 13, "ok": 11, "unusable": 1, "refused": 1, "repeated": 1}
    assert cells["grouped"]["confusion"] == {
        "blast": {"blast": 4, "eosinophil": 1},
        "neutrophil": {"neutrophil": 5},
        "monocyte": {"unusable": 1, "refused": 1},
        "eosinophil": {"eosinophil": 1},
    }
    assert cells["smears"]["diagnosis:AML"]["aml"]["aml_suspected"] == 1
    assert [cells["patients"][0][key] for key in ("leukocytes", "blast_percent")] == [12, 40]
    assert {key: figure["value"] for key, figure in camera["figures"].items()} == {
        "detection_recall": 0.75,
        "detection_precision": 1,
        "exact_count": 0,
    }


@pytest.mark.parametrize("method", ["classical", "classical:paper"])
def test_a_method_that_screens_states_its_scope_and_is_scored_on_its_verdicts(evaluate, listed, method):
    card = json.loads(evaluate(listed, "--method", method, "--json").out)
    cells = card["sources"][AWKWARD]
    assert (card["method"], "knows only" in card["scope"]) == (method, True)
    assert [cells["figures"][key]["n"] for key in ("screen_sensitivity", "screen_specificity")] == [5, 8]
    assert cells["smears"]["acute_range"]["screen_positive"]["n"] == 1


def test_the_table_and_the_report_print_names_as_they_are(evaluate, listed, tmp_path):
    printed = evaluate(listed, "--report", report := tmp_path / "new" / "report.html").out
    assert AWKWARD in printed
    assert "10 of 13" in printed
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(report.read_text(encoding="utf-8"))
    assert AWKWARD in words
    assert {"svg", "polygon", "circle", "table"} <= {name for name, _ in tags}
    assert not {"script", "link", "iframe"} & {name for name, _ in tags}
    assert {own[key][:5] for _, own in tags for key in ("href", "src") if key in own} == {"#part", "data:"}
    assert words.index("Missed blasts") < words.index("Labelled blast") < words.index("Other wrong classes")
    assert "The file cannot be read" in words


def test_a_tree_is_one_smear_of_which_the_pipeline_gets_only_files(evaluate, tree, monkeypatch):
    calls, analyse = [], pipeline.analyse
    monkeypatch.setattr(pipeline, "analyse", lambda *given: calls.append(given) or analyse(*given))
    card = json.loads(evaluate(tree, "--split", "all", "--json").out)
    assert calls == [(sorted(tree.glob("*/*.jpg")), "neural")]
    assert card["sources"][tree.name]["figures"]["accuracy"]["count"] == 10
    assert "names no splits" in card["notes"][0]
    assert "flatter" in card["notes"][1]


def test_only_the_test_split_of_the_source_asked_for_is_scored(evaluate, tree, listed, tmp_path):
    shutil.copytree(tree, tmp_path / "train")
    shutil.copytree(tree / "Blasts", tmp_path / "test" / "Blasts")
    assert "Images: 4 " in evaluate(tmp_path).out
    assert list(json.loads(evaluate(listed, "--source", "camera", "--json").out)["sources"]) == ["camera"]


@pytest.mark.parametrize(
    ("option", "message"), [("--method", "nonsense"), ("--split", "only in test"), ("--source", "choose from")]
)
def test_a_wrong_option_is_one_line_on_stderr(evaluate, listed, option, message):
    printed = evaluate(listed, option, "nonsense", "--json", status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_a_report_that_cannot_be_written_fails_before_the_analysis(evaluate, listed, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "analyse", lambda *_: pytest.fail("the analysis began"))
    assert tmp_path.name in evaluate(listed, "--report", tmp_path, status=2).err


def test_importing_the_command_loads_no_engine():
    code = "import sys, analysis.evaluation.cli; sys.exit(bool({'numpy', 'rich'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
@needs_real_images
def test_real_masks_and_boxes_line_up_with_the_outlines(evaluate):
    figures = json.loads(evaluate(DATA, "--source", "bccd", "--json").out)["sources"]["bccd"]["figures"]
    assert min(figures[key]["value"] for key in ("cell_dice", "nucleus_dice", "detection_recall")) > 0.85
