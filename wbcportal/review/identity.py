"""Putting right whose smear it is, and who the patient is. No signed report follows either."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.review.actions import given_reason
from wbcportal.smears import calls
from wbcportal.smears.changes import Conflict, reviewing
from wbcportal.smears.models import Patient, Smear, Status
from wbcportal.smears.refresh import refresh
from wbcportal.smears.registration import age_at, save_patient


def move(smear: Smear, patient: Patient, reason: str, *, by: User) -> Smear:
    """Put a smear that has no report under another patient. Its order, labels and flags go with it."""
    with reviewing(smear, by=by) as smear:
        if smear.patient == patient:
            return smear
        if smear.reports.exists():
            raise Conflict("A report has gone out under this patient. Retract it, and name the right patient there.")
        patient = Patient.objects.select_for_update().get(pk=patient.pk)
        age = age_at(patient, smear.collected_at, field="patient")
        before, after = ({"mrn": each.mrn, "name": each.name} for each in (smear.patient, patient))
        summary, reason = "Moved the smear to another patient", given_reason(reason)
        trail.record(by, "smear.moved", summary, smear=smear.pk, before=before, after=after, reason=reason)
        calls.correct(smear, calls.of_patient(smear), "The specimen was another patient's.", by=by)
        smear.patient, smear.age = patient, age
    return smear


@transaction.atomic
def correct_patient(patient: Patient, changes: Mapping[str, Any], reason: str, *, by: User) -> Patient:
    """Open smears follow, and so must be looked at again before they are signed."""
    require(by, Act.REGISTER)
    reason = given_reason(reason)
    smears = list(patient.smears.select_for_update().order_by("pk"))  # before the patient, as every other change does
    patient = Patient.objects.select_for_update().get(pk=patient.pk)
    before, after = trail.assign(patient, changes)
    if not after:
        return patient
    save_patient(patient)
    trail.record(by, "patient.corrected", f"Corrected {patient}", before=before, after=after, reason=reason)
    for smear in smears:
        if smear.status not in (Status.VOID, Status.RETRACTED):
            age = age_at(patient, smear.collected_at, field="birth_date")
            summary = "Corrected the patient's details"
            trail.record(by, "patient.corrected", summary, smear=smear.pk, before=before, after=after, reason=reason)
            smear.patient, smear.age = patient, age if smear.is_open else smear.age
            refresh(smear)
    return patient
