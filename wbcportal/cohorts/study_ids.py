"""Random names for patients. Nothing about a patient goes into one."""

import secrets

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from wbcportal.cohorts.models import StudyId
from wbcportal.reports.models import Case


def in_random_order(cases: QuerySet[Case], cohort: int | None) -> tuple[NDArray[np.int64], dict[int, str]]:
    """Rows of a case's key and its patient, and each patient's study id.

    They are by study id and then by day: the order of registration would give identities away. Whose each case is, is
    read here once, so a merge during a long export changes nothing in it.
    """
    rows = np.fromiter(cases.order_by("day", "pk").values_list("pk", "patient").iterator(), (np.int64, 2))
    patients, places = np.unique(rows[:, 1], return_inverse=True)
    ids = _study_ids(patients.tolist(), cohort)
    ranks = np.argsort([ids[patient] for patient in patients.tolist()]).argsort()
    return rows[ranks[places].argsort(kind="stable")], ids


def _study_ids(patients: list[int], cohort: int | None) -> dict[int, str]:
    """They are new each time, unless the cohort is a saved one."""
    # The letter stops a spreadsheet from reading an id such as 12e345 as a number.
    fresh = {patient: f"S{secrets.token_hex(8)}" for patient in patients}
    if not cohort:
        return fresh
    stored = StudyId.objects.filter(cohort=cohort).values_list("patient", "code")
    # A kept record with no id of its own goes on under its duplicate's, for as long as the two are merged.
    taken_over = dict(
        stored.exclude(patient__merged_into=None).order_by("-pk").values_list("patient__merged_into", "code")
    )
    missing = sorted(fresh.keys() - taken_over.keys() - dict(stored.all()).keys())
    for start in range(0, len(missing), 2000):
        rows = (StudyId(cohort_id=cohort, patient_id=each, code=fresh[each]) for each in missing[start : start + 2000])
        StudyId.objects.bulk_create(rows, ignore_conflicts=True)  # another export may be drawing them too
    return fresh | taken_over | dict(stored.all())
