from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from analysis.differential import LINES, Differential, interval
from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, LEUKOCYTES, NEUTROPHILS, Label
from tests.support.drawings import WORKED_CASE


def differential(wbc=None, corrected=False, unknown=(), **counts):
    return Differential(Counter({Label(k): n for k, n in counts.items()}), wbc, corrected, frozenset(unknown))


def line(result, key):
    return next(line for line in result.as_json()["lines"] if line["key"] == key)


def test_the_worked_case():
    result = differential(12.0, **WORKED_CASE)
    assert result.leukocytes == 200
    assert result.percent({Label.NRBC}) == 20
    assert result.corrected_wbc == 10
    assert result.absolute(NEUTROPHILS) == 4.5
    assert result.percent(IMMATURE_GRANULOCYTES) == 2
    assert (result.percent(BLASTS), result.absolute(BLASTS)) == (20, 2)


def test_a_wbc_that_the_analyser_corrected_is_not_corrected_again():
    assert differential(12.0, corrected=True, **WORKED_CASE).corrected_wbc == 12


@pytest.mark.parametrize(("count", "printed"), [(20, "12.7–29.2"), (0, "0.0–3.6"), (100, "96.4–100.0")])
def test_intervals_print_as_published(count, printed):
    assert line(differential(blast=count, lymphocyte=100 - count), "blasts")["text"]["interval"] == printed


@given(st.integers(1, 3000).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total))))
def test_intervals_agree_with_an_exact_binomial_test(case):
    assert interval(*case) == pytest.approx([100 * bound for bound in binomtest(*case).proportion_ci()], abs=1e-6)


def test_one_blast_never_prints_as_nothing():
    text = line(differential(1.0, blast=1, lymphocyte=4999), "blasts")["text"]
    assert (text["result"], text["absolute"]) == ("<0.1%", "<0.01")


def test_without_a_wbc_absolutes_are_blank_and_not_zero():
    result = differential(segmented_neutrophil=100)
    assert line(result, "neutrophils")["absolute"] is None
    assert ["ANC", "not assessed"] in result.as_json()["notes"]


def test_under_fifty_cells_are_reported_as_counts():
    blasts = line(differential(5.0, blast=3, lymphocyte=9), "blasts")
    assert (blasts["text"]["result"], blasts["percent"], blasts["absolute"]) == ("3 of 12", None, None)


def test_a_class_that_the_method_cannot_see_is_not_zero_percent_until_a_person_counts_one():
    unseen = line(differential(5.0, unknown=IMMATURE_GRANULOCYTES, neutrophil=100), "immature_granulocytes")
    assert (unseen["text"]["result"], unseen["percent"], unseen["absolute"]) == ("unknown", None, None)
    seen = differential(5.0, unknown=IMMATURE_GRANULOCYTES, neutrophil=99, myelocyte=1)
    assert line(seen, "immature_granulocytes")["percent"] == 1


def test_each_leukocyte_is_on_exactly_one_main_line():
    assert sorted(label for line in LINES if not line.part_of for label in line.labels) == sorted(LEUKOCYTES)
