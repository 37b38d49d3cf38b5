import pytest

from analysis.labels import Label
from analysis.methods.neural.model import Thresholds
from analysis.methods.neural.naming import name


@pytest.mark.parametrize(
    ("odds", "label", "possible_blast"),
    [
        ({"blast": 0.51, "lymphocyte": 0.49}, "blast", False),
        ({"blast": 0.3, "lymphocyte": 0.7}, "unclassified", True),
        ({"blast": 0.29, "lymphocyte": 0.71}, "lymphocyte", False),
        ({"blast": 0.28, "lymphocyte": 0.24, "monocyte": 0.24, "smudge": 0.24}, "unclassified", True),
        ({"blast": 0.2, "promyelocyte": 0.2, "basophil": 0.6}, "unclassified", True),
        ({"blast": 0.05, "promyelocyte": 0.15, "basophil": 0.4, "smudge": 0.4}, "unclassified", True),
        ({"blast": 0.1, "promyelocyte": 0.9}, "promyelocyte", False),
        ({"blast": 0, "promyelocyte": 0.4, "myelocyte": 0.6}, "myelocyte", False),
        ({"blast": 0.1, "lymphocyte": 0.45, "monocyte": 0.45}, "unclassified", False),
        (
            {"blast": 0, "band_neutrophil": 0.35, "segmented_neutrophil": 0.25, "monocyte": 0.4},
            "band_neutrophil",
            False,
        ),
    ],
)
def test_probabilities_become_a_label(odds, label, possible_blast):
    named, _, possible = name({Label(key): value for key, value in odds.items()}, Thresholds(classified=0.5))
    assert (named, possible) == (label, possible_blast)


def test_a_strange_cell_is_unclassified_unless_it_looks_like_a_blast():
    assert name({Label.BLAST: 0, Label.MONOCYTE: 1}, Thresholds(), strange=True)[0] == "unclassified"
    assert name({Label.BLAST: 0.9, Label.MONOCYTE: 0.1}, Thresholds(), strange=True)[0] == "blast"


@pytest.mark.parametrize(("other", "possible_blast"), [(Label.MONOCYTE, True), (Label.MYELOCYTE, False)])
def test_a_strange_cell_like_a_promyelocyte_is_a_possible_blast_unless_it_is_maturing(other, possible_blast):
    odds = {Label.BLAST: 0.01, Label.PROMYELOCYTE: 0.2, other: 0.79}
    assert name(odds, Thresholds(), strange=True)[2] == possible_blast
