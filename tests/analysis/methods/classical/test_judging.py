import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.labels import Label
from analysis.methods.classical import model
from analysis.methods.classical.judging import Margins, Thresholds, name
from analysis.methods.classical.kinds import NAMED, UNNAMED
from analysis.training.classical.calibration import false_alarms, threshold

THRESHOLDS = Thresholds(blast=0.8, possible_blast=0.3, classified=0.5, familiar=0.2)


@pytest.mark.parametrize(
    ("odds", "likeness", "label", "possible_blast"),
    [
        ({"blast": 0.9, "lymphocyte": 0.1}, 1, "blast", False),
        ({"blast": 0.7, "lymphocyte": 0.3}, 1, "unclassified", True),
        ({"blast": 0.3, "lymphocyte": 0.7}, 1, "unclassified", True),
        ({"blast": 0.2, "lymphocyte": 0.8}, 1, "lymphocyte", False),
        ({"promyelocyte": 0.9, "myelocyte": 0.1}, 1, "unclassified", True),
        ({"blast": 0.28, "smudge": 0.24, "monocyte": 0.24, "lymphocyte": 0.24}, 1, "unclassified", True),
        ({"myelocyte": 0.7, "neutrophil": 0.3}, 1, "unclassified", False),
        ({"nrbc": 1}, 1, "unclassified", False),
        ({"smudge": 1}, 1, "unclassified", False),
        ({"platelet": 0.5, "artefact": 0.45, "lymphocyte": 0.05}, 1, "platelet", False),
        ({"platelet": 0.6, "lymphocyte": 0.4}, 1, "unclassified", False),
        ({"lymphocyte": 1}, 0.1, "unclassified", False),
        ({"platelet": 1}, 0.1, "unclassified", False),
        ({"blast": 1}, 0.1, "unclassified", True),
    ],
)
def test_probabilities_become_a_label(odds, likeness, label, possible_blast):
    probabilities = {kind: odds.get(kind, 0.0) for kind in NAMED + UNNAMED}
    assert name(probabilities, likeness, THRESHOLDS)[::2] == (label, possible_blast)


@pytest.mark.parametrize("variant", ["default", "paper"])
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32 - 1))
def test_probabilities_sum_to_one_and_each_paper_moves_its_own_classes(variant, seed):
    odds, rng = model.load(name=variant).odds, np.random.default_rng(seed)
    ensemble, granules, screen = (rng.normal(-1, 0.7, (1, size)) for size in (len(odds.classes), 1, 1))
    before = odds.probabilities(Margins(ensemble, granules, screen))
    assert sum(before.values()) == pytest.approx(1)
    assert odds.probabilities(Margins(ensemble, granules, screen + 1))[Label.BLAST] > before[Label.BLAST]
    after = odds.probabilities(Margins(ensemble, granules + 1, screen))
    assert after[Label.EOSINOPHIL] > before[Label.EOSINOPHIL]
    assert after[Label.NEUTROPHIL] == pytest.approx(before[Label.NEUTROPHIL])


def test_one_false_blast_in_a_hundred_cells_flags_most_normal_smears():
    assert false_alarms(np.arange(1000) < 10, np.full(1000, 0.1)) == pytest.approx(0.63, abs=0.005)


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1), st.floats(0.01, 0.5))
def test_a_threshold_is_the_lowest_that_keeps_false_alarms_within_the_allowance(seed, allowed):
    scores, expected = np.random.default_rng(seed).random(5000), np.full(5000, 100 / 5000)
    line = threshold(scores, expected, allowed)
    assert false_alarms(scores > line, expected) <= allowed < false_alarms(scores >= line, expected)
