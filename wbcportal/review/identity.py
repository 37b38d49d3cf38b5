"""Putting right whose smear or image it is, and who the patient is. No signed report follows."""

from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.trail import given_reason
from wbcportal.review.actions import require_removable
from wbcportal.smears import calls
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.changes import Conflict, request_analysis, reviewing
from wbcportal.smears.copying import copy_images
from wbcportal.smears.models import Image, Kind, Patient, Smear, Status
from wbcportal.smears.readings import hold_suspects
from wbcportal.smears.refresh import refresh
from wbcportal.smears.registration import age_at, lock_with_smears, save_patient, standing
from wbcportal.smears.slides import with_regions


def move(smear: Smear, patient: Patient, reason: str, *, by: User) -> Smear:
    """Put a smear that has no report under another patient. Its order, labels and flags go with it."""
    with reviewing(smear, by=by) as smear:
        if smear.patient == (patient := standing(patient)):
            return smear
        if smear.reports.exists():
            raise Conflict("A report has gone out under this patient. Retract it, and name the right patient there.")
        age = age_at(patient, smear.collected_at, field="patient")
        before, after = ({"mrn": each.mrn, "name": each.name} for each in (smear.patient, patient))
        summary, reason = "Moved the smear to another patient", given_reason(reason)
        trail.record(by, "smear.moved", summary, smear=smear.pk, before=before, after=after, reason=reason)
        calls.correct(smear, calls.of_patient(smear), "The specimen was another patient's.", by=by)
        smear.patient, smear.age = patient, age
    return smear


@transaction.atomic
def move_images(smear: Smear, images: Collection[int], to: Smear, reason: str, *, by: User) -> Smear:
    """Give images, with their cells and labels, to another smear. Here they are excluded, and any flag stays."""
    require(by, Act.REVIEW)
    reason = given_reason(reason)
    if to == smear:
        raise ValidationError({"to": "The images are in this smear already."})
    list(Smear.objects.filter(pk__in=[smear.pk, to.pk]).select_for_update().order_by("pk"))  # always in one order
    with reviewing(smear, by=by) as smear:
        images = with_regions(smear, images)
        require_removable(smear, images, by)
        chosen = smear.images.filter(pk__in=images)
        if chosen.count() < len(set(images)):
            raise ValidationError({"images": "Some of these images are not this smear's."})
        if chosen.exclude(exclusion="").exists():
            raise Conflict("Some of these images have been excluded or moved already.")
        if chosen.filter(kind=Kind.REGION).exclude(original__in=chosen.filter(kind=Kind.SLIDE).values("original")):
            raise ValidationError({"images": "A slide's regions move only with the slide."})
        to.refresh_from_db()
        _check_room(to, chosen, synthetic=smear.synthetic)
        names = {"images": list(dict.fromkeys(chosen.order_by("pk").values_list("original__name", flat=True)))}
        with reviewing(to, by=by) as to:
            copy_images(smear, to, chosen)
            hold_suspects(to)
            request_analysis(to)
            trail.record(
                by, "image.moved_in", f"Moved images here from {smear}", smear=to.pk, after=names, reason=reason
            )
        chosen.update(exclusion=f"Moved to {to}: {reason}")
        hold_suspects(smear)
        request_analysis(smear)
        trail.record(by, "image.moved_out", f"Moved images to {to}", smear=smear.pk, after=names, reason=reason)
    return smear


def _check_room(to: Smear, chosen: QuerySet[Image], *, synthetic: bool) -> None:
    if not to.takes_images:
        raise Conflict(f"The other smear is {to.get_status_display().lower()}, so it takes no images.")
    if synthetic != to.synthetic:
        raise Conflict("Drawn images and real ones never share a smear.")
    if to.images.count() + chosen.count() > MAX_IMAGES:
        raise Conflict(f"A smear takes at most {MAX_IMAGES:,} images.")
    there = set(to.images.filter(exclusion="").values_list("original__sha256", "page"))
    for sha256, page, name in chosen.values_list("original__sha256", "page", "original__name"):
        if (sha256, page) in there:
            raise Conflict(f"The other smear has {name} already. Exclude it here instead.")


@transaction.atomic
def correct_patient(patient: Patient, changes: Mapping[str, Any], reason: str, *, by: User) -> Patient:
    """Open smears follow, and so must be looked at again before they are signed."""
    require(by, Act.REGISTER)
    reason = given_reason(reason)
    [patient], smears = lock_with_smears(patient)
    if patient.merged_into:
        raise Conflict(f"This record was merged into {patient.merged_into}. Correct that one.")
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
