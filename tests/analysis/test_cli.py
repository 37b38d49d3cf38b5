import argparse
import json
import shutil
import subprocess
import sys

import pytest

from analysis import cli
from analysis.labels import Label
from analysis.synthetic import draw_smear


@pytest.fixture(scope="module")
def normal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("normal")
    for number, drawing in enumerate(draw_smear({Label.SEGMENTED_NEUTROPHIL: 40, Label.LYMPHOCYTE: 15})):
        (folder / f"{number:02d}.jpg").write_bytes(drawing.jpeg())
    return folder


@pytest.fixture
def analyze(capsys):
    def run(*arguments):
        parser = argparse.ArgumentParser()
        cli.add_arguments(parser)
        status = cli.run(parser.parse_args([str(argument) for argument in arguments]))
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


@pytest.mark.slow
def test_json_follows_the_contract(analyze, normal):
    status, result = analyze(normal, "--json")
    image = result["images"][0]
    assert (status, result["method"], result["flags"]["aml"]) == (0, "neural", "no_blasts_seen")
    assert result["differential"]["leukocytes"] == 55
    assert [image[key] for key in ("page", "status", "message", "width", "height")] == [0, "ok", None, 360, 360]
    assert image["path"] == str(normal / "00.jpg")
    assert image["microns_per_pixel"] == pytest.approx(0.1, rel=0.1)
    assert {"box", "outline", "nucleus", "label", "confidence", "counted"} <= image["cells"][0].keys()


def test_a_refused_file_is_named_and_the_smear_is_not_called_normal(analyze, normal, tmp_path):
    (tmp_path / "half.jpg").write_bytes((normal / "00.jpg").read_bytes()[:5000])
    status, result = analyze(normal, tmp_path, "--json")
    assert (status, result["flags"]["aml"], result["differential"]["leukocytes"]) == (1, "not_assessed", 55)
    assert result["images"][-1]["status"] == "refused"
    assert "half.jpg" in result["images"][-1]["message"]


def test_litter_is_skipped_and_a_copy_counts_once(analyze, normal, tmp_path):
    for name in ("a.jpg", "deeper/copy.jpg", "__MACOSX/a.jpg", "._a.jpg", "Thumbs.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(normal / "00.jpg", tmp_path / name)
    status, result = analyze(tmp_path, "--json")
    assert (status, len(result["images"]), result["differential"]["leukocytes"]) == (0, 2, 1)
    assert "counted once" in result["images"][1]["message"]


def test_overlays_of_files_with_one_name_are_all_kept(analyze, normal, tmp_path):
    for folder, source in (("a", "00.jpg"), ("b", "01.jpg")):
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(normal / source, tmp_path / "in" / folder / "cell.jpg")
    status, table = analyze(tmp_path / "in", "--overlays", tmp_path / "out", "--layout", "fields")
    assert (status, len(list((tmp_path / "out").iterdir()))) == (0, 2)
    assert "as fields" in table
    assert "Not assessed" in table


def test_overlays_are_not_put_where_they_would_be_analysed(analyze, normal):
    status, message = analyze(normal, "--overlays", normal / "overlays")
    assert status == 2
    assert "away from" in message
    assert analyze(normal / "00.jpg", "--overlays", normal)[0] == 2


def test_overlays_are_not_mixed_with_another_smears(analyze, normal, tmp_path):
    assert [analyze(normal / name, "--overlays", tmp_path)[0] for name in ("00.jpg", "01.jpg")] == [0, 2]


@pytest.mark.parametrize(("name", "cause"), [("missing", "does not exist"), (".", "holds no files")])
def test_a_path_without_images_is_an_error(analyze, tmp_path, name, cause):
    status, message = analyze(tmp_path / name)
    assert status == 2
    assert cause in message


def test_a_reader_that_stops_early_gets_no_traceback(normal):
    command = [sys.executable, "-m", "wbcportal", "analyze", normal / "00.jpg"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
