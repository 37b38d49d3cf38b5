import argparse
import json
import os

import numpy as np
import pytest

from analysis import pipeline
from analysis.methods.neural import model
from analysis.methods.neural.network import Network
from analysis.training import cli
from tests.slides import drawn

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="the train extra is not installed")

import torch

from analysis.training.neural import fitting, storage
from analysis.training.neural.cellnet import CellNet


def train(*arguments):
    parser = argparse.ArgumentParser()
    cli.add_arguments(parser)
    return cli.run(parser.parse_args(["neural", *map(str, arguments), "--jobs", "1"]))


def tree(folder, each):
    for label in ("lymphocyte", "segmented_neutrophil", "blast"):
        (folder / "train" / label).mkdir(parents=True)
        for name, data in drawn(**{label: each}):
            (folder / "train" / label / f"{label}-{name}").write_bytes(data)
    return folder


def test_it_makes_a_calibrated_model_that_the_engine_can_use(tmp_path, capsys):
    data, out = tree(tmp_path / "data", 60), tmp_path / "model"
    assert train(data, "--out", out, "--views", 64, "--finder-views", 32) == 0
    settings = json.loads((out / model.SETTINGS).read_text())
    assert settings["version"] in capsys.readouterr().out
    assert settings["version"] != Network().version
    assert settings["thresholds"]["temperature"] != 1
    assert sorted(path.name for path in out.iterdir()) == sorted(
        p.name for p in model.SHIPPED.iterdir() if p.suffix != ".md"
    )
    result = pipeline.analyse([data / "train/blast"], str(out))
    assert (result.model, result.summary.flags.aml) == (settings["version"], "aml_suspected")
    assert train(data, "--out", out) == 2  # it will not write over a model


def test_too_little_data_is_refused_with_the_cause(tmp_path, capsys):
    assert train(tree(tmp_path / "data", 3), "--out", tmp_path / "model") == 2
    assert "Add labelled images" in capsys.readouterr().err


def test_the_shipped_file_holds_the_network_that_training_goes_on_from():
    storage.restore(network := CellNet(), model.SHIPPED / model.CELL)
    window = np.random.default_rng(0).integers(60, 245, (20, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with torch.no_grad():
        embedding = network.eval()(torch.tensor(window).permute(2, 0, 1)[None] / 245).embedding[0]
    np.testing.assert_allclose(embedding, Network().ask(window).embedding, atol=2e-3)


class Line:
    def __init__(self, stop_at=1000):
        self.left = stop_at

    def lesson(self, rng):
        return {"x": rng.normal(size=2).astype(np.float32)}

    def loss(self, network, batch):
        self.left -= 1
        if self.left < 0:
            raise KeyboardInterrupt
        return (network(batch["x"])[:, 0] - 3 * batch["x"][:, 0]).square().mean()


def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SAVE_EVERY", 0)

    def fit(course, name):
        torch.manual_seed(0)
        return fitting.fit(
            "", torch.nn.Linear(2, 1), course, fitting.Schedule(800, 8, 0.2, 5), tmp_path / name, 1
        ).weight

    with pytest.raises(KeyboardInterrupt):
        fit(Line(stop_at=40), "broken.pt")
    unbroken = fit(Line(), "whole.pt")
    assert torch.equal(fit(Line(stop_at=60), "broken.pt"), unbroken)
    assert unbroken[0].tolist() == pytest.approx([3, 0], abs=0.2)
