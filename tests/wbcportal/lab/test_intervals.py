"""Reference intervals, and the flags that depend on the patient or on earlier results."""

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from wbcportal.lab import intervals

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 30, "monocyte": 6, "eosinophil": 3, "basophil": 1}


def line(state, key):
    return next(each for each in state["differential"]["lines"] if each["key"] == key)


@pytest.mark.parametrize(
    ("born", "wbc", "neutrophils"),
    [
        ("2024-03-01", [9, 30], [1, 20]),
        ("2024-02-02", [9, 30], [1, 20]),
        ("2024-02-01", [5, 19.5], [1, 9]),
        ("2019-03-02", [5.5, 15.5], [1.5, 8.5]),
        ("2006-03-02", None, [1.7, 7.5]),
        ("2006-03-01", [4, 10], [2, 7]),
        (None, None, None),
    ],
)
def test_intervals_follow_the_age_on_the_day_of_collection(staff, born, wbc, neutrophils):
    state = staff.smear(staff.counted(NORMAL, patient=staff.patient(birth_date=born), wbc=7))
    assert (state["differential"]["wbc_reference"], line(state, "neutrophils")["reference"]) == (wbc, neutrophils)


@given(st.integers(0, intervals.ADULT - 1), st.sampled_from("FMU"))
def test_a_child_never_inherits_an_adults_interval(months, sex):
    child, adult = (intervals.references(intervals.defaults(), age, sex) for age in (months, intervals.ADULT))
    assert child
    assert child.items().isdisjoint(adult.items())


def test_an_interval_for_one_sex_goes_before_that_for_both():
    rows = [{"result": "wbc", "low": 1, "high": 2, "from_months": 216, "sex": "F"}, *intervals.defaults()]
    intervals.validate(rows)
    assert [intervals.references(rows, 400, sex)["wbc"] for sex in "FMU"] == [(1, 2), (4, 10), (4, 10)]


@pytest.mark.parametrize("fault", [{"from_months": 300}, {"sex": "F", "low": 9}, {"sex": "F", "until_months": 0}])
def test_overlapping_and_backward_intervals_are_refused(fault):
    with pytest.raises(ValidationError):
        intervals.validate([*intervals.defaults(), {"result": "wbc", "low": 1, "high": 2, "from_months": 0} | fault])


def test_a_value_at_its_limit_is_inside_and_one_beyond_is_flagged(staff):
    at_limit = staff.smear(staff.counted(NORMAL | {"segmented_neutrophil": 70, "lymphocyte": 20}, wbc=10))
    assert at_limit["flags"]["notable"] == []
    beyond = staff.smear(staff.counted(NORMAL | {"segmented_neutrophil": 85, "lymphocyte": 5}, wbc=10))
    assert beyond["flags"]["notable"] == ["Neutrophils high", "Lymphocytes low"]
    assert line(beyond, "neutrophils")["mark"] == "H"
    assert staff.smear(staff.counted({"lymphocyte": 100}))["flags"]["notable"] == []  # no WBC, no absolutes


@pytest.mark.parametrize(("born", "flagged"), [("2024-02-24", False), ("2024-02-23", True), (None, True)])
def test_nucleated_red_cells_are_flagged_after_the_first_week(staff, born, flagged):
    smear = staff.counted(NORMAL | {"nrbc": 2}, patient=staff.patient(birth_date=born))
    assert ("Nucleated red cells" in staff.smear(smear)["flags"]["notable"]) == flagged


def test_a_change_is_judged_against_the_last_result_signed_even_afterwards(staff, django_capture_on_commit_callbacks):
    patient = staff.patient()
    first, second, later = (
        staff.counted(counts, patient=patient, wbc=wbc, collected_at=f"2024-03-0{day}T09:00:00Z")
        for day, counts, wbc in [(1, NORMAL, 5), (2, NORMAL | {"blast": 1}, 0.6), (3, NORMAL, 0.6)]
    )
    assert staff.sign(later).status_code == 200
    assert staff.smear(second)["flags"]["changes"] == []
    with django_capture_on_commit_callbacks(execute=True):
        assert staff.sign(first).status_code == 200
    assert staff.smear(second)["flags"]["changes"] == ["New blasts", "ANC has fallen under 0.5 ×10⁹/L"]
    assert [each["id"] for each in staff.get(f"smears/{second}/review/")["earlier"]] == [first]


@pytest.mark.parametrize(
    "fault",
    [{"haemoglobin": 13.5}, {"haemoglobin": "nan"}, {"platelets": 250_000}, {"received_at": "2024-02-01T09:00:00Z"}],
)
def test_an_orders_detail_in_another_unit_or_before_collection_is_refused(staff, fault):
    for response in (staff.order(**fault), staff.send(f"smears/{staff.register()}/", "patch", **fault)):
        assert (response.status_code, set(response.json())) == (400, {"detail", *fault})
