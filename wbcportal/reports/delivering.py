"""The job that empties the outbox."""

import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.reports import hl7, mllp, outbox
from wbcportal.reports.models import PENDING, Delivery, Progress, Receiver

ACTOR = "(outbox)"
SLICE = 1.0  # seconds, after which no further message is begun
REJECTIONS = 3  # after which a message stops holding up other patients' results
LONGEST_PAUSE = {Progress.WAITING: 60, Progress.REJECTED: 900}  # seconds


def run(job: Job) -> float | None:
    end = time.monotonic() + SLICE
    while (receiver := Receiver.current()).host and not receiver.held and (delivery := _next()):
        pause = (delivery.due_at - timezone.now()).total_seconds()
        if pause > 0 or time.monotonic() > end:
            return max(pause, 0)
        _attempt(delivery, receiver)
    return None


def _next() -> Delivery | None:
    """In the order of signing. Nothing overtakes a message about the same patient or accession, even a rejected one."""
    candidates: list[int] = []
    held: set[object] = set()
    pending = Delivery.objects.filter(state__in=PENDING).order_by("pk")
    whose = ("report__patient", "report__smear__patient")  # they differ after a merge
    for pk, state, *about in pending.values_list("pk", "state", *whose, "report__smear__accession_key"):
        if held.isdisjoint(about):
            candidates.append(pk)
            if state == Progress.WAITING:
                break
        held.update(about)
    return pending.filter(pk__in=candidates).order_by("due_at").first()


def _attempt(delivery: Delivery, receiver: Receiver) -> None:
    failure = None
    try:
        mllp.send(receiver, hl7.message(delivery.report), delivery.control_id, hurried=lambda: queue.due().exists())
    except mllp.Undelivered as error:
        failure = error
    with transaction.atomic():
        delivery = Delivery.objects.select_for_update().get(pk=delivery.pk)  # an admin may have given it up meanwhile
        delivery.attempts, delivery.tried_at = delivery.attempts + 1, timezone.now()
        if not failure:
            delivery.state, delivery.problem, delivery.answer = Progress.DELIVERED, "", ""
            outbox.record(ACTOR, "report.delivered", "The LIS accepted version {}", delivery)
        elif delivery.pending:
            _postpone(delivery, failure)
        delivery.save()


def _postpone(delivery: Delivery, failure: mllp.Undelivered) -> None:
    if not delivery.problem:
        outbox.record(ACTOR, "report.undelivered", "Could not deliver version {} to the LIS", delivery, str(failure))
    delivery.problem = str(failure)
    if isinstance(failure, mllp.Rejected):
        delivery.answer, delivery.rejections = failure.answer, delivery.rejections + 1
        if delivery.rejections >= REJECTIONS:
            delivery.state = Progress.REJECTED
    pause = min(2 ** (delivery.attempts - 1), LONGEST_PAUSE[Progress(delivery.state)])
    delivery.due_at = timezone.now() + timedelta(seconds=pause)
