import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from analysis.labels import Label
from analysis.methods.neural import model
from analysis.methods.neural.network import Answer, Network
from analysis.synthetic import draw_smear
from tests.support.engine import examined

WINDOW = np.random.default_rng(0).integers(60, 245, (20, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def answer(blast):
    return Answer({Label.BLAST: blast, Label.LYMPHOCYTE: 1 - blast}, blast, np.full(3, blast), np.zeros(0))


@pytest.mark.parametrize(
    ("first", "wide", "blast"),
    [(0.01, [], 0.01), (0.85, [], 0.85), (0.03, [0.48], 0.33), (0.15, [0.6, 0.8], 0.59), (0.6, [0.9], 0.8)],
)
def test_only_a_doubt_goes_to_the_wide_network_which_has_the_greater_say(first, wide, blast, monkeypatch):
    network, waiting = Network(), [answer(each) for each in wide]
    monkeypatch.setattr(network, "ask", lambda _, wide: wide and waiting.pop(0))
    settled = network.reconsider(WINDOW, answer(first))
    assert not waiting
    assert (settled.odds[Label.BLAST], settled.apl_score) == pytest.approx((blast, blast))
    assert settled.embedding[0] == first  # the two networks' embeddings cannot be mixed


def test_a_blast_that_the_wide_network_overrules_stays_a_possible_one(monkeypatch):
    monkeypatch.setattr(Network, "reconsider", lambda _, window, first: replace(first, odds=answer(0.01).odds))
    (cell,) = examined(next(draw_smear({Label.BLAST: 1})).pixels).cells
    assert (cell.label, cell.possible_blast) == (Label.UNCLASSIFIED, True)


def test_only_a_model_that_was_made_with_one_cell_network_may_lack_the_other(tmp_path):
    shutil.copytree(model.SHIPPED, tmp_path, dirs_exist_ok=True, ignore=lambda *_: [model.WIDE])
    with pytest.raises(ValueError, match="lacks wide"):
        Network(tmp_path)
    settings = json.loads((tmp_path / model.SETTINGS).read_text())
    del settings["training"]["keep_wide"]
    (tmp_path / model.SETTINGS).write_text(json.dumps(settings))
    alone, both = Network(tmp_path), Network()
    assert alone.ask(WINDOW, wide=True).odds == both.ask(WINDOW).odds != both.ask(WINDOW, wide=True).odds
