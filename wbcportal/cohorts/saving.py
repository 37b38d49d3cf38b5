"""Saved cohorts, and pasted lists of record numbers."""

import re

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.cohorts.models import EXPORT_JOB, KEPT, Cohort, Export, PatientList
from wbcportal.cohorts.selection import Filters, in_words, stored_form
from wbcportal.jobs.models import Job, State
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Patient
from wbcportal.smears.search import key

LONGEST_LIST = 20_000


def entries_in(pasted: str) -> list[str]:
    """They end at a line break, tab, comma or semicolon. A space ends one only where there is none of those."""
    rows = [line for line in pasted.splitlines() if key(line)]
    if len(rows) > 1 and any("\t" in row.strip() for row in rows):  # an age or a bed may be someone's record number
        raise ValidationError({"record_numbers": "That has several columns. Paste only the one with the numbers."})
    entries = [entry for part in re.split(r"[\t,;]", ",".join(rows)) if key(entry := part.strip("\"'“”‘’ \xa0"))]
    if len(entries) == 1 and not _patients(entries):
        words = entries[0].split()
        if len(_patients(words)) == len(set(map(key, words))):  # "123 456" is never taken for patient 123 alone
            return words
    return entries


def _patients(entries: list[str]) -> dict[str, int]:
    if len(keys := set(map(key, entries))) > LONGEST_LIST:
        raise ValidationError({"record_numbers": f"A list holds at most {LONGEST_LIST:,} record numbers."})
    return dict(Patient.objects.filter(mrn_key__in=keys).values_list("mrn_key", "pk"))


@transaction.atomic
def store_list(entries: list[str], *, by: User) -> tuple[PatientList, list[str]]:
    """The patients with these record numbers, and the entries that are nobody's."""
    require(by, Act.COHORTS)
    known = _patients(entries)
    found, unknown = known.values(), [entry for entry in dict.fromkeys(entries) if key(entry) not in known]
    if not found:
        raise ValidationError({"record_numbers": "None of these is a registered record number. Put one on each line."})
    stored = PatientList.objects.create()
    through = PatientList.patients.through
    through.objects.bulk_create(through(patientlist=stored, patient_id=patient) for patient in found)
    trail.record(by, "cohort.listed", f"Pasted a list of {len(found)} patients", after={"list": stored.pk})
    return stored, unknown


@transaction.atomic
def save_cohort(name: str, filters: Filters, *, by: User) -> Cohort:
    require(by, Act.COHORTS)
    chosen = stored_form(filters)
    if "cohort" in chosen:  # it must outlast the one that it narrows
        chosen = {"within": Cohort.objects.get(pk=chosen.pop("cohort")).filters} | chosen
    cohort, words = Cohort(name=name, filters=chosen, by=by.username), in_words(chosen)
    cohort.full_clean()
    cohort.save()
    trail.record(by, "cohort.saved", f"Saved the cohort “{name}”: {words}", after={"cohort": cohort.pk})
    return cohort


@transaction.atomic
def delete_cohort(cohort: Cohort, *, by: User) -> None:
    """Its study ids go with it, so that its exports can no longer be traced back."""
    require(by, Act.COHORTS)
    unfinished = Job.objects.filter(kind=EXPORT_JOB, state__in=[State.WAITING, State.RUNNING]).values("subject")
    if Export.objects.filter(
        pk__in=unfinished, filters__cohort=cohort.pk, file="", asked_at__gt=timezone.now() - KEPT
    ).exists():
        raise Conflict("An export of this cohort is still being made. Delete it once that is done.")
    trail.record(by, "cohort.deleted", f"Deleted the cohort “{cohort.name}”", before={"cohort": cohort.pk})
    cohort.delete()
