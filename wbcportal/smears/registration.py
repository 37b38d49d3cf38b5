"""Registering patients and smears, and correcting an order."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from analysis.results import Layout
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.models import Microscope, Site
from wbcportal.lab.wbc import read_wbc
from wbcportal.smears import calls, search, uploads
from wbcportal.smears.changes import Conflict, reprioritise_analysis, request_analysis, reviewing
from wbcportal.smears.inserting import Rows
from wbcportal.smears.models import Patient, Priority, Sex, Smear
from wbcportal.smears.readings import hold_suspects
from wbcportal.smears.refresh import begin, refresh

EARLIEST = date(1900, 1, 1)
REANALYSED = {"layout", "method", "microscope"}
CLOCK_SLACK = timedelta(hours=1)
MRN_TAKEN = "A patient with this record number is already registered."
OVERTAKEN = "Someone has just registered or corrected a record in this list. Nothing was imported: check it again."

Record = TypeVar("Record", Patient, Smear)


@dataclass
class Draft(Generic[Record]):
    """A record that has passed the rules and is not yet stored, with its values for the audit trail."""

    record: Record
    values: dict[str, Any]


@transaction.atomic
def register_patient(*, by: User, **details: Any) -> Patient:
    """`details` are those of `draft_patient`."""
    require(by, Act.REGISTER)
    draft = draft_patient(Site.current(), **details)
    with _unique("mrn", MRN_TAKEN):
        draft.record.save()
    trail.record(by, **_patient_event(draft))
    return draft.record


def draft_patient(
    site: Site,
    *,
    mrn: str,
    family_name: str,
    given_name: str = "",
    birth_date: date | None = None,
    birth_estimated: bool = False,
    sex: str = Sex.UNKNOWN,
) -> Draft[Patient]:
    values: dict[str, Any] = {
        "mrn": mrn,
        "family_name": family_name,
        "given_name": given_name,
        "birth_date": birth_date,
        "sex": sex,
    }
    values["birth_estimated"] = birth_estimated and bool(birth_date)
    patient = Patient(**values)
    _check_patient(patient, site)
    return Draft(patient, values)


def save_patient(patient: Patient) -> None:
    """Check a corrected patient, and store them. The caller audits it."""
    _check_patient(patient, Site.current())
    with _unique("mrn", MRN_TAKEN):
        patient.save()


def standing(patient: Patient) -> Patient:
    """The record that stands for a patient, locked so that no merge can leave a smear behind under it."""
    patient = Patient.objects.select_for_update(no_key=True).get(pk=patient.pk)
    return standing(patient.merged_into) if patient.merged_into else patient


def lock_with_smears(*patients: Patient) -> tuple[list[Patient], list[Smear]]:
    """Smears before patients, as every other change does; and again after, for any that came in between."""
    smears = Smear.objects.filter(patient__in=patients).select_for_update().order_by("pk")
    list(smears.values_list("pk"))
    now = Patient.objects.select_for_update(no_key=True).order_by("pk").in_bulk([each.pk for each in patients])
    return [now[each.pk] for each in patients], list(smears)


def age_at(
    patient: Patient, collected_at: datetime, *, field: str = "collected_at", site: Site | None = None
) -> int | None:
    """In whole years. `field` is the one to blame if the patient was not yet born."""
    age = patient.age_on(timezone.localdate(collected_at, (site or Site.current()).zone))
    if age is not None and age < 0:
        raise ValidationError({field: "The specimen would have been collected before the patient was born."})
    return age


@transaction.atomic
def register_smear(patient: Patient, *, expected_images: int | None = None, by: User, **order: Any) -> Smear:
    """`order` is as for `draft_smear`."""
    require(by, Act.REGISTER)
    draft = draft_smear(Site.current(), standing(patient), **order)
    smear = draft.record
    with _unique("accession", "A smear with this accession is already registered."):
        smear.save()
    trail.record(by, **_smear_event(draft))
    refresh(smear)
    if expected_images:
        uploads.declare(smear, expected_images, by=by)
        smear.refresh_from_db()
    return smear


def draft_smear(
    site: Site,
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
    synthetic: bool = False,
    **details: Any,
) -> Draft[Smear]:
    """`wbc` is in the site's entry unit. The site's settings stand in for `wbc_corrected` and `method`.

    `details` are any of `DETAILS`, and `quality_control`.
    """
    if not collected_at.date() >= EARLIEST or collected_at > timezone.now() + CLOCK_SLACK:
        raise ValidationError({"collected_at": f"The collection must lie between {EARLIEST.year} and now."})
    age = age_at(patient, collected_at, site=site)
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
    return Draft(smear, values)


def register_all(site: Site, patients: list[Draft[Patient]], smears: list[Draft[Smear]], *, by: User) -> None:
    """A list's records, all or none, each with its own event. Raises Conflict if one was registered meanwhile."""
    require(by, Act.REGISTER)
    records = [draft.record for draft in smears]
    begin(records, site)
    new_patients = Rows(Patient, [draft.record for draft in patients], key="mrn_key")
    new_smears = Rows(Smear, records, key="accession_key")
    known = {smear.patient.pk: _identity(smear.patient) for smear in records if smear.patient.pk}
    try:
        with transaction.atomic():
            now = Patient.objects.select_for_update(no_key=True).order_by("pk").in_bulk(known)
            if known != {pk: _identity(patient) for pk, patient in now.items()}:
                raise Conflict(OVERTAKEN)
            new_patients.insert()
            for smear in records:
                smear.patient = smear.patient  # who has an id now
            new_smears.insert(patient=[smear.patient_id for smear in records])
            parts = [trail.draft(by, **event) for event in [*map(_patient_event, patients), *map(_smear_event, smears)]]
            counts = {"patients": len(patients), "smears": len(smears)}
            trail.record(by, "list.imported", "Imported a list", after=counts, parts=parts)
            for smear in records:
                if smear.flags["critical"]:
                    calls.open_due(smear, by=trail.ANALYSIS)
    except IntegrityError:
        raise Conflict(OVERTAKEN) from None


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


def _identity(patient: Patient) -> list[Any]:
    return [getattr(patient, field.attname) for field in Patient._meta.fields]


def _patient_event(draft: Draft[Patient]) -> dict[str, Any]:
    return {"action": "patient.registered", "summary": f"Registered {draft.record}", "after": draft.values}


def _smear_event(draft: Draft[Smear]) -> dict[str, Any]:
    after = draft.values | {"mrn": draft.record.patient.mrn}
    return {"action": "smear.registered", "summary": "Registered the smear", "smear": draft.record.pk, "after": after}


def _check_patient(patient: Patient, site: Site) -> None:
    if (born := patient.birth_date) and not EARLIEST <= born <= timezone.localdate(timezone=site.zone):
        raise ValidationError({"birth_date": f"The date of birth must lie between {EARLIEST.year} and today."})
    patient.birth_estimated &= bool(born)
    patient.mrn_key = _key("mrn", patient.mrn)
    patient.mrn_bare = search.bare(patient.mrn_key)
    patient.search_text = search.fold(f"{patient.mrn} {patient.family_name} {patient.given_name}")
    patient.clean_fields()


def _check(smear: Smear, changed: Mapping[str, Any]) -> None:
    smear.clean_fields(exclude={field.name for field in Smear._meta.fields} - changed.keys())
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
