import pytest

from analysis.labels import Label
from analysis.methods.neural.naming import name
from analysis.methods.neural.network import Thresholds


@pytest.mark.parametrize(
    ("odds", "label", "possible_blast"),
    [
        ({"blast": 0.51, "lymphocyte": 0.49}, "blast", False),
        ({"blast": 0.3, "lymphocyte": 0.7}, "unclassified", True),
        ({"blast": 0.29, "lymphocyte": 0.71}, "lymphocyte", False),
        ({"blast": 0.28, "lymphocyte": 0.24, "monocyte": 0.24, "smudge": 0.24}, "unclassified", True),
        ({"blast": 0.1, "lymphocyte": 0.45, "monocyte": 0.45}, "unclassified", False),
        (
            {"blast": 0, "band_neutrophil": 0.35, "segmented_neutrophil": 0.25, "monocyte": 0.4},
            "band_neutrophil",
            False,
        ),
    ],
)
def test_probabilities_become_a_label(odds, label, possible_blast):
    named, _, possible = name({Label(key): value for key, value in odds.items()}, Thresholds(0.5, 0.3, 0.5))
    assert (named, possible) == (label, possible_blast)
