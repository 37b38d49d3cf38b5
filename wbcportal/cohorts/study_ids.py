"""Random names for patients. Nothing about a patient goes into one."""

import secrets

import numpy as np
from django.db.models import QuerySet

from wbcportal.cohorts.models import StudyId
from wbcportal.reports.models import Case


def study_ids(cases: QuerySet[Case], cohort: int | None) -> dict[int, str]:
    """By patient. They are new each time, unless the cohort is a saved one."""
    patients = cases.values_list("patient", flat=True).distinct().iterator()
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


def in_random_order(cases: QuerySet[Case], ids: dict[int, str]) -> list[int]:
    """The cases' keys, by study id and then by day: the order of registration would give identities away."""
    ranks = {patient: rank for rank, patient in enumerate(sorted(ids, key=ids.__getitem__))}
    by_day = cases.order_by("day", "pk").values_list("patient", "pk").iterator()
    rows = np.fromiter(((ranks[patient], pk) for patient, pk in by_day if patient in ranks), (int, 2))
    return rows[rows[:, 0].argsort(kind="stable"), 1].tolist()
