"""The warning that a patient may be registered already."""

from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wbcportal.smears.duplicates import BY_NAME, BY_NUMBER, MOST, likely_duplicates
from wbcportal.smears.models import Patient

BORN = date(1970, 5, 6)


def person(name, mrn="new", born=BORN):
    family, _, first = name.partition(", ")
    return Patient(mrn=mrn, family_name=family, given_name=first, birth_date=born)


def grounds(*people):
    return [[likeness.why for likeness in found] for found in likely_duplicates(people)]


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Dvořák, Jiří", "DVORAK, jiri", True),
        ("Wei, Zhang", "Zhang, Wei", True),
        ("Müller, Katrin", "Mueller, Kathrin", True),
        ("Smith, John", "Smyth, Jhon", True),
        ("García López, Ana María", "Garcia, Ana", True),
        ("van der Berg, Els", "Vanderberg, Els", True),
        ("O’Brien, Sean", "OBrien, S.", True),
        ("Okafor", "Okafor, Chidi", True),
        ("王, 芳", "芳, 王", True),
        ("王, 芳", "王, 伟", False),
        ("García López, Ana", "García López, Eva", False),
        ("Smith, John", "Jones, John", False),
        ("Maria, Mario", "Maria, Costa", False),
    ],
)
def test_names_are_alike_whichever_was_first(db, one, other, alike):
    assert grounds(person(one, "a"), person(other, "b")) == [[BY_NAME] * alike] * 2


def test_a_name_counts_only_with_the_date_of_birth_and_a_number_by_itself(staff):
    staff.patient(mrn="H-0012.345", family_name="Smith", given_name="John")
    staff.patient(mrn="77", family_name="Doe", birth_date=None)
    assert grounds(person("Smith, John")) == [[BY_NAME]]
    assert grounds(person("Smith, John", born=date(1970, 5, 7)), person("Doe", "x", None)) == [[], []]
    assert grounds(person("Other", "h12345", None), person("Other", "0077", None)) == [[BY_NUMBER]] * 2
    assert grounds(person("Other", "H123450", None), person("Smith, John", "h-0012.345")) == [[], []]


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("abcdefg", min_size=4, max_size=9), min_size=2, max_size=4), st.integers(0, 3))
def test_one_slip_and_any_order_hide_no_duplicate(db, words, at):
    slipped = [words[0][:at] + "z" + words[0][at + 1 :], *words[1:]]
    assert grounds(person(" ".join(words), "a"), person(" ".join(reversed(slipped)), "b")) == [[BY_NAME]] * 2


def test_a_long_list_takes_few_queries_and_gives_short_answers(db, django_assert_max_num_queries):
    with django_assert_max_num_queries(4):
        found = likely_duplicates([person("Unknown, Male", str(number)) for number in range(2000)])
    assert {len(each) for each in found} == {MOST}
