"""The reports that are on their way to the LIS, and what an admin may do about them."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State
from wbcportal.jobs.sweeper import living_workers
from wbcportal.reports.models import PENDING, Delivery, Progress, Receiver
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Report

DELIVERY_JOB = "delivery"
THE_OUTBOX = 1  # the job's one subject: with one job, no two workers can overtake each other
HELD = (
    "the portal was restored from a backup. Give up any report that the LIS has had since, or a later version of it, "
    "and then save the receiver"
)


def post(report: Report) -> None:
    """Made-up smears never enter. A version that corrects one which went out waits even while there is no receiver."""
    if report.content["synthetic"] or settings.DEMO:
        return
    corrects = Delivery.objects.filter(report__smear=report.smear_id).exclude(state=Progress.UNSENT)
    overtaken = _successors(report.smear_id, report.smear.accession_key, report.version).exists()
    if (Receiver.current().host or corrects.exists()) and not overtaken:
        _start()  # first: it locks the job, so deliveries are numbered in the order that they are committed
        Delivery.objects.create(report=report, state=Progress.WAITING)
    else:
        Delivery.objects.create(report=report, state=Progress.UNSENT)


def deliveries() -> QuerySet[Delivery]:
    """Newest first. `replaced` marks those that have a successor."""
    later = _successors(*(OuterRef(f"report__{name}") for name in ("smear", "smear__accession_key", "version")))
    rows = Delivery.objects.select_related("report").defer("report__snapshot")
    return rows.annotate(replaced=Exists(later)).order_by("-pk")


def _successors(smear: object, accession_key: object, version: object) -> QuerySet[Report]:
    """What a report would overwrite in the LIS, which files by accession: a retraction frees that for another smear."""
    later = Q(smear=smear, version__gt=version) | Q(smear__gt=smear)
    return Report.objects.filter(later, smear__accession_key=accession_key)


def backlog() -> QuerySet[Delivery]:
    """The current reports that were signed while no receiver was named."""
    return deliveries().filter(state=Progress.UNSENT, replaced=False)  # type: ignore[misc]


def failing() -> bool:
    return Delivery.objects.filter(state__in=PENDING).exclude(problem="").exists() or bool(standstill())


def standstill() -> str:
    """Why reports are waiting although nothing is being tried, if that is so."""
    if Receiver.current().held:
        return HELD
    if not Delivery.objects.filter(state__in=PENDING).exists():
        return ""
    if not Receiver.current().host:
        return "no receiver is named"
    if failed := Job.objects.filter(kind=DELIVERY_JOB, state=State.FAILED).first():
        return failed.error
    return "" if living_workers().exists() else "no worker is running"


def hold() -> None:
    """After a restore. What waited then may have gone since, and been amended; and a trial copy must send nothing."""
    Receiver.objects.exclude(host="").update(held=True)


@transaction.atomic
def change_receiver(values: Mapping[str, Any], *, send_backlog: bool = False, by: User) -> Receiver:
    require(by, Act.SETTINGS)
    if settings.DEMO:
        raise ValidationError("The demo sends nothing to a LIS.")
    receiver = Receiver.current()
    before, after = trail.assign(receiver, {**values, "held": False})
    receiver.full_clean(validate_unique=False)
    receiver.save()
    now = timezone.now()
    Delivery.objects.filter(state__in=PENDING).update(due_at=now)
    if send_backlog and (released := backlog().update(state=Progress.WAITING, due_at=now)):
        after["earlier_reports_to_send"] = released
    if after:
        trail.record(by, "lis.changed", "Changed the LIS's settings", before=before, after=after)
    _start()
    return receiver


@transaction.atomic
def send_now(delivery_id: int, *, by: User) -> None:
    """Without waiting for the next attempt; or once more, if it has been delivered or given up."""
    delivery = _locked(delivery_id, by)
    if not Receiver.current().host:
        raise Conflict("Name a receiver first.")
    if Receiver.current().held:
        raise Conflict(f"Nothing is being sent: {HELD}.")
    if not delivery.pending:
        if delivery.replaced:  # type: ignore[attr-defined]
            raise Conflict("This accession has a later report, which this would overwrite in the LIS. Send that one.")
        delivery.state, delivery.attempts, delivery.rejections, delivery.problem = Progress.WAITING, 0, 0, ""
    delivery.due_at = timezone.now()
    delivery.save()
    record(by, "report.requeued", "Asked to send version {} to the LIS", delivery)
    _start()


@transaction.atomic
def give_up(delivery_id: int, reason: str, *, by: User) -> None:
    """For a message that the LIS will never take. Those behind it go on."""
    delivery = _locked(delivery_id, by)
    if not delivery.pending:
        raise Conflict("This report is no longer waiting.")
    delivery.state = Progress.DROPPED
    delivery.save()
    record(by, "report.dropped", "Gave up sending version {} to the LIS", delivery, trail.given_reason(reason))
    _start()


def record(actor: object, action: str, summary: str, delivery: Delivery, reason: str = "") -> None:
    report = delivery.report
    trail.record(actor, action, summary.format(report.version), smear=report.smear_id, reason=reason)


def _locked(delivery_id: int, by: User) -> Delivery:
    require(by, Act.SETTINGS)
    return deliveries().select_for_update(of=["self"]).get(pk=delivery_id)


def _start() -> None:
    queue.enqueue(DELIVERY_JOB, THE_OUTBOX)
