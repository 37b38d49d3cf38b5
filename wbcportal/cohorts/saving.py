"""Saved cohorts, and pasted lists of record numbers."""

import re

from django.core.exceptions import ValidationError
from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.cohorts.models import Cohort, PatientList
from wbcportal.cohorts.selection import Filters, in_words, stored_form
from wbcportal.smears.models import Patient
from wbcportal.smears.search import key

LONGEST_LIST = 20_000


@transaction.atomic
def store_list(pasted: str, *, by: User) -> tuple[PatientList, list[str]]:
    """The patients with these record numbers, and the entries that are nobody's.

    Entries end at a line break, tab, comma or semicolon. A space may be part of one number, or lie between two.
    """
    require(by, Act.COHORTS)
    entries = list(dict.fromkeys(e.strip("\"' ") for e in re.split(r"[\r\n\t,;]", pasted) if key(e.strip("\"' "))))
    keys = {key(part) for entry in entries for part in (entry, *entry.split())}
    if len(entries) > LONGEST_LIST or len(keys) > 3 * LONGEST_LIST:
        raise ValidationError({"record_numbers": f"A list holds at most {LONGEST_LIST:,} record numbers."})
    known = {name: patient.pk for name, patient in Patient.objects.in_bulk(keys, field_name="mrn_key").items()}
    found, unknown = set[int](), []
    for entry in entries:
        # "123 456" is never taken for patient 123 alone.
        parts = [key(entry)] if key(entry) in known else [key(part) for part in entry.split()]
        if all(part in known for part in parts):
            found.update(known[part] for part in parts)
        else:
            unknown.append(entry)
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
    trail.record(by, "cohort.deleted", f"Deleted the cohort “{cohort.name}”", before={"cohort": cohort.pk})
    cohort.delete()
