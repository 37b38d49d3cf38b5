"""Registering patients and smears, and correcting an order."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from analysis.results import Layout
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.models import Microscope, Site
from wbcportal.lab.wbc import read_wbc
from wbcportal.smears import search, uploads
from wbcportal.smears.changes import reprioritise_analysis, request_analysis, reviewing
from wbcportal.smears.models import Patient, Priority, Sex, Smear
from wbcportal.smears.readings import hold_suspects
from wbcportal.smears.refresh import refresh

EARLIEST = date(1900, 1, 1)
REANALYSED = {"layout", "method", "microscope"}
CLOCK_SLACK = timedelta(hours=1)


@transaction.atomic
def register_patient(
    *,
    mrn: str,
    family_name: str,
    given_name: str = "",
    birth_date: date | None = None,
    birth_estimated: bool = False,
    sex: str = Sex.UNKNOWN,
    by: User,
) -> Patient:
    require(by, Act.REGISTER)
    values: dict[str, Any] = {
        "mrn": mrn,
        "family_name": family_name,
        "given_name": given_name,
        "birth_date": birth_date,
        "sex": sex,
    }
    values["birth_estimated"] = birth_estimated and bool(birth_date)
    patient = Patient(**values)
    save_patient(patient)
    trail.record(by, "patient.registered", f"Registered {patient}", after=values)
    return patient


def save_patient(patient: Patient) -> None:
    """Check a new or corrected patient, and store them. The caller audits it."""
    if (born := patient.birth_date) and not EARLIEST <= born <= timezone.localdate(timezone=Site.current().zone):
        raise ValidationError({"birth_date": f"The date of birth must lie between {EARLIEST.year} and today."})
    patient.birth_estimated &= bool(born)
    patient.mrn_key = _key("mrn", patient.mrn)
    patient.mrn_bare = search.bare(patient.mrn_key)
    patient.search_text = search.fold(f"{patient.mrn} {patient.family_name} {patient.given_name}")
    patient.clean_fields()
    with _unique("mrn", "A patient with this record number is already registered."):
        patient.save()


def standing(patient: Patient) -> Patient:
    """The record that stands for a patient, locked so that no merge can leave a smear behind under it."""
    patient = Patient.objects.select_for_update(no_key=True).get(pk=patient.pk)
    return standing(patient.merged_into) if patient.merged_into else patient


def age_at(patient: Patient, collected_at: datetime, *, field: str = "collected_at") -> int | None:
    """In whole years. `field` is the one to blame if the patient was not yet born."""
    age = patient.age_on(timezone.localdate(collected_at, Site.current().zone))
    if age is not None and age < 0:
        raise ValidationError({field: "The specimen would have been collected before the patient was born."})
    return age


@transaction.atomic
def register_smear(
    patient: Patient,
    *,
    accession: str,
    collected_at: datetime,
    wbc: float | None = None,
    wbc_confirmed: bool = False,
    wbc_corrected: bool | None = None,
    priority: str = Priority.ROUTINE,
    layout: str = Layout.AUTO,
    method: str | None = None,
    microscope: Microscope | None = None,
    expected_images: int | None = None,
    synthetic: bool = False,
    by: User,
    **details: Any,
) -> Smear:
    """`wbc` is in the site's entry unit. The site's settings stand in for `wbc_corrected` and `method`.

    `details` are any of `DETAILS`, and `quality_control`.
    """
    require(by, Act.REGISTER)
    site, patient = Site.current(), standing(patient)
    if not collected_at.date() >= EARLIEST or collected_at > timezone.now() + CLOCK_SLACK:
        raise ValidationError({"collected_at": f"The collection must lie between {EARLIEST.year} and now."})
    age = age_at(patient, collected_at)
    values = {
        "accession": accession,
        "collected_at": collected_at,
        "wbc": None if wbc is None else read_wbc(wbc, site, confirmed=wbc_confirmed),
        "wbc_corrected": site.wbc_corrected if wbc_corrected is None else wbc_corrected,
        "priority": priority,
        "layout": layout,
        "method": method or site.method,
        "microscope": microscope,
        **details,
    }
    smear = Smear(**values, patient=patient, age=age, accession_key=_key("accession", accession), synthetic=synthetic)
    _check(smear, values)
    with _unique("accession", "A smear with this accession is already registered."):
        smear.save()
    trail.record(by, "smear.registered", "Registered the smear", smear=smear.pk, after=values | {"mrn": patient.mrn})
    refresh(smear)
    if expected_images:
        uploads.declare(smear, expected_images, by=by)
        smear.refresh_from_db()
    return smear


def change_order(smear: Smear, changes: Mapping[str, Any], *, by: User) -> Smear:
    """Correct the details, WBC, priority, layout, method or microscope. The last three start another analysis."""
    values = dict(changes)
    confirmed = values.pop("wbc_confirmed", False)
    with reviewing(smear, by=by, findings=bool(values.keys() & REANALYSED)) as smear:
        if values.get("wbc") is not None:
            values["wbc"] = read_wbc(values["wbc"], Site.current(), confirmed=confirmed)
        before, after = trail.assign(smear, values)
        _check(smear, after)
        if after:
            trail.record(by, "smear.changed", "Changed the order", smear=smear.pk, before=before, after=after)
        if "priority" in after:
            reprioritise_analysis(smear)
        if after.keys() & REANALYSED and smear.images.exists():
            hold_suspects(smear)
            request_analysis(smear)
    return smear


def _check(smear: Smear, changed: Mapping[str, Any]) -> None:
    smear.clean_fields(exclude=[field.name for field in Smear._meta.fields if field.name not in changed])
    received = changed.get("received_at")
    if received and not smear.collected_at - CLOCK_SLACK <= received <= timezone.now() + CLOCK_SLACK:
        raise ValidationError({"received_at": "The specimen must be received between its collection and now."})


def _key(field: str, identifier: str) -> str:
    if not (key := search.key(identifier)):
        raise ValidationError({field: "This cannot be blank."})
    return key


@contextmanager
def _unique(field: str, message: str) -> Iterator[None]:
    """The database is the judge of duplicates, since two people may register at the same moment."""
    try:
        yield
    except IntegrityError:
        raise ValidationError({field: message}) from None
