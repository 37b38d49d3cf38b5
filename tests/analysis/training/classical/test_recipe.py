"""`train classical` on a small folder of drawn cells."""

from argparse import ArgumentParser

import numpy as np
import pytest

from analysis import methods, pipeline
from analysis.labels import Label
from analysis.methods.classical import model
from analysis.synthetic import draw_smear
from analysis.training import cli
from analysis.training.classical import recipe

pytestmark = pytest.mark.slow

KINDS = (Label.SEGMENTED_NEUTROPHIL, Label.LYMPHOCYTE, Label.EOSINOPHIL, Label.BASOPHIL, Label.BLAST)


def tree(folder, labels, each=8, seed=0):
    for number, drawing in enumerate(draw_smear(dict.fromkeys(labels, each), seed=seed)):
        path = folder / "train" / drawing.cells[0][0] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(drawing.jpeg())
    return folder


def train(data, out, *options):
    parser = ArgumentParser()
    cli.add_arguments(parser)
    return cli.run(parser.parse_args(["classical", str(data), "--out", str(out), "--jobs", "1", *options]))


def named(folder, method):
    """Each image's class, with the label that it was given."""
    return [(image.path.parent.name, image.cells[0].label) for image in pipeline.analyse([folder], method).images]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tree(tmp_path_factory.mktemp("cells"), KINDS)
    (folder / "train/lymphocyte/broken.jpg").write_bytes(b"not an image")
    return folder


def test_a_trained_folder_is_a_method_that_names_new_cells(data, tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "_MOST_VIEWS", 2)
    monkeypatch.setattr(recipe, "_OUTLINED", 60)
    assert train(data, tmp_path / "model", "--variant", "default") == 0
    pairs = named(tree(tmp_path / "new", KINDS, each=3, seed=1), str(tmp_path / "model"))
    assert sum(truth.endswith(label) for truth, label in pairs) >= 12
    method = methods.load(str(tmp_path / "model"))
    assert "monocyte" not in method.scope
    assert method.model != methods.load("classical").model


def test_a_seed_fixes_the_model_and_a_comparison_is_reached_by_name(data, tmp_path):
    for folder, seed, jobs in (("a", "1", "1"), ("b", "1", "2"), ("c", "2", "1")):
        assert train(data, tmp_path / folder, "--variant", "rlbp", "--seed", seed, "--jobs", jobs) == 0
    first, again, other = (methods.load(f"{tmp_path / folder}:rlbp").model for folder in "abc")
    assert first == again != other


def test_a_laboratory_without_blasts_keeps_the_shipped_screen(tmp_path, capsys):
    assert train(tree(tmp_path / "cells", KINDS[:2]), tmp_path / "model", "--variant", "paper") == 0
    assert "shipped AML screen" in capsys.readouterr().out
    trained = model.load(tmp_path / "model")
    assert np.array_equal(trained.screen.weights, model.load(name="paper").screen.weights)
    assert Label.BLAST in methods.load(str(tmp_path / "model")).labels


def test_the_shipped_model_is_not_overwritten_unasked(data, capsys):
    assert train(data, model.SHIPPED) == 2
    assert "--replace" in capsys.readouterr().err


@pytest.mark.parametrize(("options", "message"), [((), "two or more of"), (("--variant", "best"), "no variant 'best'")])
def test_what_cannot_be_trained_is_refused_with_the_reason(tmp_path, capsys, options, message):
    assert train(tree(tmp_path / "cells", KINDS[:1]), tmp_path / "model", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model/settings.json").exists()
