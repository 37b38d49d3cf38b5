"""What a person does with held files: file them to a smear, or discard them."""

from collections.abc import Collection
from contextlib import closing, suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Min, QuerySet

from analysis.imaging import admission
from analysis.imaging.limits import Refused
from analysis.imaging.rendering import to_jpeg
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.intake.batches import PRIORITY
from wbcportal.intake.models import FILING_JOB, Arrival, Batch, Fate
from wbcportal.jobs import queue
from wbcportal.smears import uploads
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.changes import Conflict, locked
from wbcportal.smears.models import Smear

THUMBNAIL = 360
LARGEST_SHOWN = 50 * 2**20  # a page asks for many pictures at once
TOGETHER = ("folder", "smear", "reason", "batch", "watch")


def waiting() -> QuerySet[Arrival]:
    return Arrival.objects.filter(fate=Fate.HELD).order_by("pk")


def groups() -> QuerySet[Arrival, Any]:
    """The held files that came together, the oldest first."""
    counted = waiting().values(*TOGETHER, "by").annotate(files=Count("pk"), first=Min("pk"), since=Min("at"))
    return counted.order_by("first")


def group_of(arrival: Arrival) -> QuerySet[Arrival]:
    return waiting().filter(**{name: arrival.serializable_value(name) for name in TOGETHER})


def picture(arrival: Arrival) -> bytes | None:
    """A small JPEG, if it is an image of the usual size."""
    with suppress(Refused, StopIteration):
        if (arrival.size or 0) <= LARGEST_SHOWN:
            with arrival.open() as file, closing(admission.pictures(file.read(), THUMBNAIL)) as pages:
                return to_jpeg(next(pages)[1].pixels, longest=THUMBNAIL)
    return None


def file_to(files: Collection[int], smear: Smear, patient: int, reason: str = "", *, by: User) -> Batch:
    """`patient` is the one whom the person saw for the smear. An image that another patient has needs a `reason`."""
    require(by, Act.UPLOAD)
    with locked(smear.pk) as smear:
        if smear.patient_id != patient:
            raise Conflict("That smear is another patient's. Look at it again.")
        chosen, reason = _claim(files), reason.strip()
        after = {"files": list(chosen.values_list("path", flat=True)), "mrn": smear.patient.mrn}
        trail.record(by, "held.filed", "Filed held files to the smear", smear=smear.pk, after=after, reason=reason)
        batch = Batch.objects.create(by=by, confirmed=True, reason=reason)
        upload = uploads.declare(smear, len(set(files)), by=by)
        chosen.update(fate=Fate.QUEUED, batch=batch, member=None, smear=smear, patient=patient, upload=upload)
        queue.enqueue(FILING_JOB, batch.pk, priority=PRIORITY)
    return batch


@transaction.atomic
def discard(files: Collection[int], reason: str, *, by: User) -> None:
    """They leave the list. Their bytes stay in the file store, as a void smear's do."""
    require(by, Act.UPLOAD)
    reason = trail.given_reason(reason)
    chosen = _claim(files)
    for smear in set(chosen.values_list("smear", flat=True)):
        after = {"files": list(chosen.filter(smear=smear).values_list("path", flat=True))}
        trail.record(by, "held.discarded", "Discarded held files", smear=smear, after=after, reason=reason)
    chosen.update(fate=Fate.DISCARDED)


def _claim(ids: Collection[int]) -> QuerySet[Arrival]:
    if not 1 <= len(ids) <= MAX_IMAGES:
        raise ValidationError({"files": f"Choose 1 to {MAX_IMAGES:,} files."})
    if len(waiting().filter(pk__in=ids).select_for_update().values_list("pk")) != len(set(ids)):
        raise Conflict("Some of these files are no longer held. Look at them again.")
    return Arrival.objects.filter(pk__in=ids).order_by("pk")
