import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.flags import Aml, summarise
from analysis.labels import BLASTS, Label
from analysis.results import Reading
from tests.support.drawings import WORKED_CASE

POSSIBLE = Reading(label=Label.UNCLASSIFIED, possible_blast=True)


def cells(apl_score=None, **counts):
    return [Reading(label=Label(name), apl_score=apl_score) for name, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    ("smear", "expected"),
    [
        (cells(**WORKED_CASE), Aml.SUSPECTED),
        (cells(blast=3, lymphocyte=9), Aml.SUSPECTED),
        (cells(blast=1, promonocyte=1, abnormal_promyelocyte=1), Aml.SUSPECTED),
        (cells(blast=2), Aml.BLASTS_SEEN),
        (cells(blast=999, lymphocyte=4001), Aml.BLASTS_SEEN),  # 19.98% prints as 20.0%
        ([*cells(lymphocyte=100), Reading(label=Label.BLAST, counted=False)], Aml.BLASTS_SEEN),
        ([*cells(lymphocyte=100), POSSIBLE], Aml.POSSIBLE_BLASTS),
        ([], Aml.NOT_ASSESSED),
        (cells(lymphocyte=49, unclassified=1, nrbc=30), Aml.NOT_ASSESSED),
        (cells(lymphocyte=89, unclassified=11), Aml.NOT_ASSESSED),
        (cells(lymphocyte=90, unclassified=10), Aml.NO_BLASTS_SEEN),
        (cells(lymphocyte=50), Aml.NO_BLASTS_SEEN),
    ],
)
def test_the_first_row_that_fits_applies(smear, expected):
    assert summarise(smear).flags.aml is expected


@given(st.dictionaries(st.sampled_from(Label), st.integers(0, 120)))
def test_an_unfinished_smear_is_never_normal_and_hides_no_blast(counts):
    flag = summarise(cells(**counts), unfinished="the analysis failed").flags.aml
    has_blasts = any(counts.get(label) for label in BLASTS)
    assert flag in ((Aml.SUSPECTED, Aml.BLASTS_SEEN) if has_blasts else (Aml.NOT_ASSESSED,))


def test_a_child_is_not_said_to_have_aml():
    assert summarise(cells(blast=50), child=True).flags.message.startswith("Acute leukaemia suspected")


@pytest.mark.parametrize(
    ("smear", "expected"),
    [
        (cells(0.6, blast=20), True),
        (cells(0.1, blast=20), False),
        (cells(0.85, blast=1, lymphocyte=99), False),
        (cells(0.95, blast=1, lymphocyte=99), True),
        ([Reading(label=Label.UNCLASSIFIED, possible_blast=True, apl_score=0.85)], False),
        ([Reading(label=Label.UNCLASSIFIED, possible_blast=True, apl_score=0.95)], True),
        (cells(0.95, unclassified=5), False),
        (cells(0.65, blast=2, lymphocyte=98), False),
        (cells(0.9, blast=2, lymphocyte=98), True),
        (cells(0.6, promyelocyte=1, lymphocyte=99), True),  # nothing else would refer this smear
        (cells(0.9, promyelocyte=9, myelocyte=2), True),
        (cells(0.9, promyelocyte=2, myelocyte=9), False),  # a plain left shift
        (cells(0.9, promyelocyte=3, myelocyte=2, metamyelocyte=7, blast=1), False),
        (cells(0.9, promyelocyte=2, myelocyte=9, blast=8), True),
        (cells(0.9, lymphocyte=100), False),
        (cells(abnormal_promyelocyte=1, myelocyte=9), True),
    ],
)
def test_apl(smear, expected):
    assert summarise(smear).flags.apl is expected


@pytest.mark.parametrize(
    ("counts", "expected"),
    [({"band_neutrophil": 10, "myelocyte": 2}, False), ({"band_neutrophil": 11}, True), ({"myelocyte": 3}, True)],
)
def test_left_shift(counts, expected):
    assert summarise(cells(lymphocyte=100 - sum(counts.values()), **counts)).flags.left_shift is expected


def test_critical_values():
    smear = cells(segmented_neutrophil=10, lymphocyte=90)
    assert summarise(smear, wbc=5.0).flags.critical == []
    assert summarise(smear, wbc=4.9).flags.critical == ["ANC under 0.5 ×10⁹/L"]
    assert summarise(smear, wbc=101).flags.critical == ["WBC over 100 ×10⁹/L"]
    assert summarise([], wbc=0.4).flags.critical == ["WBC under 0.5 ×10⁹/L"]
    assert summarise(cells(lymphocyte=2, nrbc=8), wbc=120).flags.critical == ["WBC over 100 ×10⁹/L"]
