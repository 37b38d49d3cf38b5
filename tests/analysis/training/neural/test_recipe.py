import argparse
import json
import os
from types import SimpleNamespace

import numpy as np
import pytest

from analysis import pipeline
from analysis.labels import Label
from analysis.methods.neural import model
from analysis.methods.neural.network import Answer, Network
from analysis.methods.neural.reference import read_reference
from analysis.methods.window import PIXELS, Window, from_middle
from analysis.training import cli
from analysis.training.specimens import Specimen
from tests.support.drawings import drawn

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="the train extra is not installed")

import torch

from analysis.training.neural import calibration, fitting, storage
from analysis.training.neural.altering import altered
from analysis.training.neural.cellnet import CLASSES, SLIM, WIDE, CellNet
from analysis.training.neural.material import Row
from analysis.training.neural.naming import Naming
from analysis.training.neural.slimming import slimmed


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


@pytest.mark.slow
def test_it_makes_a_calibrated_model_that_the_engine_can_use(tmp_path, capsys, monkeypatch):
    for name, few in (
        ("recipe._FEWEST_HELD_OUT", 3),
        ("recipe._SLIMMING_VIEWS", 48),
        ("calibration._FAMILIAR_CELLS", 60),
        ("reference._ANCHORS_A_CELL", 1),
        ("reference._CHECKS_A_CELL", 1),
    ):
        monkeypatch.setattr(f"analysis.training.neural.{name}", few)
    data, out = tree(tmp_path / "data", 20), tmp_path / "model"
    assert train(data, "--out", out, "--views", 64, "--finder-views", 32) == 0
    settings = json.loads((out / model.SETTINGS).read_text())
    assert settings["version"] in capsys.readouterr().out
    assert settings["version"] != Network().version
    assert settings["thresholds"]["temperature"] != 1
    assert sorted(path.name for path in out.iterdir()) == sorted(
        p.name for p in model.SHIPPED.iterdir() if p.suffix != ".md"
    )
    assert set(read_reference(out).anchor) == {True, False}
    result = pipeline.analyse([data / "train/blast"], str(out))
    assert (result.model, result.summary.flags.aml) == (settings["version"], "aml_suspected")
    assert train(data, "--out", out) == 2  # it will not write over a model


@pytest.mark.slow
def test_too_little_data_is_refused_with_the_cause(tmp_path, capsys):
    assert train(tree(tmp_path / "data", 3), "--out", tmp_path / "model") == 2
    assert "Add labelled images" in capsys.readouterr().err


@pytest.mark.parametrize(("widths", "file"), [(SLIM, model.CELL), (WIDE, model.WIDE)], ids=["slim", "wide"])
def test_the_shipped_files_hold_the_networks_that_training_goes_on_from(widths, file):
    storage.restore(network := CellNet(widths), model.SHIPPED / file)
    window = np.random.default_rng(0).integers(60, 245, (20, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with torch.no_grad():
        embedding = network.eval()(torch.tensor(window)[None]).embedding[0]
    np.testing.assert_allclose(embedding, Network().ask(window, wide=widths is WIDE).embedding, atol=2e-3)


def test_training_with_fixed_statistics_computes_what_the_product_does():
    storage.restore(network := CellNet(), model.SHIPPED / model.CELL)
    windows = torch.tensor(
        np.random.default_rng(0).integers(256, size=(2, 20, 20, 3), dtype=np.uint8).repeat(8, 1).repeat(8, 2)
    )
    expected = network.eval()(windows)
    for layer in network.train().modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eval()
    torch.testing.assert_close(network(windows), expected, atol=2e-3, rtol=1e-3)


@pytest.mark.slow
def test_a_slimmed_network_outlines_and_embeds_other_cells_as_the_wide_one_does():
    storage.restore(wide := CellNet(WIDE), model.SHIPPED / model.WIDE)
    views = [altered(round_cell(), round_cell(), [], np.random.default_rng(seed)) for seed in range(72)]
    windows = torch.tensor(np.array([each.window.pixels for each in views]))
    with torch.no_grad():
        own, wanted = slimmed(wide, windows[8:])(windows[:8]), wide(windows[:8])
    assert (own.outline.argmax(1) == wanted.outline.argmax(1)).float().mean() > 0.97
    assert torch.cosine_similarity(own.embedding, wanted.embedding).mean() > 0.7


def test_a_restaining_that_looks_like_a_blast_is_recorded_but_raises_no_threshold():
    normal, odd = round_cell(), round_cell()

    def ask(window):
        blast = 0.9 if window is odd.window.pixels else 0.01
        odds = dict.fromkeys(CLASSES, 0.0) | {Label.BLAST: blast, Label.LYMPHOCYTE: 1 - blast}
        return Answer(odds, 0.1, np.zeros(1), np.zeros(0))

    familiar = SimpleNamespace(strangeness=lambda _: 1)
    network = SimpleNamespace(ask=ask, reconsider=lambda _, own: own, familiar=familiar, thresholds=model.Thresholds())
    material = SimpleNamespace(cells=[Row("clinic", "a", Label.LYMPHOCYTE)], specimen=lambda _: normal)
    course = SimpleNamespace(altered=lambda *_: odd)
    thresholds, record = calibration.calibrate(network, material, course, [0], np.random.default_rng(0))
    assert (thresholds.blast, thresholds.possible_blast, record["restained_smears_referred"]) == (0.5, 0.3, 1)


def round_cell():
    body, nucleus = from_middle(PIXELS) < 6, from_middle(PIXELS) < 4
    pixels = np.array([(245, 245, 245), (170, 160, 215), (90, 50, 160)], np.uint8)[body.astype(int) + nucleus]
    return Specimen(Window(pixels, np.ones_like(body), np.full(3, 245, np.float32)), body, nucleus)


@pytest.mark.parametrize("seed", range(30))
def test_an_altered_cell_keeps_its_outlines(seed):
    seen = altered(round_cell(), round_cell(), [], np.random.default_rng(seed))
    grey = seen.window.pixels.mean(axis=2)
    assert seen.nucleus[PIXELS // 2 - 6 : PIXELS // 2 + 6, PIXELS // 2 - 6 : PIXELS // 2 + 6].any()
    assert not (seen.nucleus & ~seen.body).any()
    assert grey[seen.nucleus].mean() < grey[~seen.body].mean() - 20


@pytest.mark.parametrize(("guess", "allowed"), [("basophil", False), ("blast", True)])
def test_an_unnamed_cell_never_takes_the_teachers_label_but_may_stay_a_blast(guess, allowed):
    material = SimpleNamespace(cells=[Row("phone", "a", Label.UNCLASSIFIED)], specimen=lambda _: round_cell())
    answer = Answer({label: float(label == guess) for label in CLASSES}, 0, np.ones(384, np.float32), np.zeros(0))
    lesson = Naming(material, [0], SimpleNamespace(ask=lambda _, wide: answer)).lesson(np.random.default_rng(0))
    assert lesson["teachers_say"] == 0
    assert lesson["fitting"][CLASSES.index(guess)] == allowed
    assert lesson["fitting"][CLASSES.index("lymphocyte")]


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


@pytest.mark.slow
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
