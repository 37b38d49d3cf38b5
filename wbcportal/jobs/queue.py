"""The life of a job: enqueue, claim, and finish or release."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from wbcportal.jobs.models import Job, State

ATTEMPTS = 3
SOON = 5.0  # seconds: a worker stays awake for a job that is due this soon, and the sweeper wakes it for any other


@dataclass(frozen=True)
class Handler:
    """`module` has `run(job)`, which does a slice of the work and returns the seconds until the next, or None.

    It may have `prepare()`, called as a worker starts. It is named, not imported, so that only workers load it.
    """

    module: str
    changing: Callable[[int], AbstractContextManager[Any]]  # locks a subject, and updates it on the way out


HANDLERS: dict[str, Handler] = {}


class ClaimLost(Exception):
    """The job was given to another worker, so this one may save nothing."""


def enqueue(kind: str, subject: int, *, lane: int = 0, priority: int = 0, delay: float = 0) -> None:
    """Call this with the subject locked. However often it is called, the subject has one job a lane."""
    from wbcportal.jobs.broker import wake  # Celery takes a while to import, and most commands never enqueue

    job, _ = Job.objects.select_for_update().get_or_create(kind=kind, subject=subject, lane=lane)
    due_at = timezone.now() + timedelta(seconds=delay)
    job.priority = priority
    if job.state == State.RUNNING:
        job.again, job.due_at = True, min(job.due_at, due_at) if job.again else due_at
    elif job.state == State.WAITING:
        if job.due_at > due_at + timedelta(seconds=SOON):  # no worker is staying awake for it
            transaction.on_commit(wake)
        job.due_at = min(job.due_at, due_at)
    else:
        job.state, job.due_at, job.failures, job.error = State.WAITING, due_at, 0, ""
        transaction.on_commit(wake)
    job.save()


def enqueue_all(kind: str, subjects: Iterable[int], *, priority: int) -> None:
    """A job for each subject, with one message. A worker that is running one loses its claim, and it starts afresh."""
    from wbcportal.jobs.broker import wake

    Job.objects.bulk_create(
        [Job(kind=kind, subject=subject, state=State.WAITING, priority=priority) for subject in sorted(subjects)],
        update_conflicts=True,
        unique_fields=["kind", "subject", "lane"],
        update_fields=["state", "priority", "due_at", "failures", "error", "claim"],
    )
    transaction.on_commit(wake)


def reprioritise(kind: str, subject: int, priority: int) -> None:
    Job.objects.filter(kind=kind, subject=subject).update(priority=priority)


def due(within: float = 0) -> QuerySet[Job]:
    """The waiting jobs whose time has come, or will `within` so many seconds."""
    return Job.objects.filter(state=State.WAITING, due_at__lte=timezone.now() + timedelta(seconds=within))


def claim(worker: str, *, above: int = -(2**15)) -> Job | None:
    """Take the most urgent job that is due. Of two workers that try for one job, the UPDATE lets one win."""
    for pk in due().filter(priority__gt=above).order_by("-priority", "due_at").values_list("pk", flat=True)[:10]:
        mine = uuid4()
        if (
            due()
            .filter(pk=pk)
            .update(state=State.RUNNING, claim=mine, claimed_at=timezone.now(), worker=worker, again=False)
        ):
            return Job.objects.filter(pk=pk, claim=mine).first()
    return None


def renew(job: Job) -> None:
    """Say that a long job is still getting on. Raises ClaimLost."""
    if not Job.objects.filter(pk=job.pk, state=State.RUNNING, claim=job.claim).update(claimed_at=timezone.now()):
        raise ClaimLost


@contextmanager
def saving(job: Job) -> Iterator[Any]:
    """A transaction on the job's locked subject, open only to the holder of the claim."""
    with HANDLERS[job.kind].changing(job.subject) as subject:
        _hold(job)
        yield subject


def _hold(job: Job) -> Job:
    """The job's row as it is now, locked. Raises ClaimLost."""
    if now := Job.objects.select_for_update().filter(pk=job.pk, state=State.RUNNING, claim=job.claim).first():
        return now
    raise ClaimLost


def finish(job: Job, more_in: float | None) -> None:
    """End a slice. A job with more to do goes to the back of its priority, so no long one holds up the rest."""
    # Until the last slice, nothing changes for the subject.
    with HANDLERS[job.kind].changing(job.subject) if more_in is None else transaction.atomic():
        job = _hold(job)
        waits = [] if more_in is None else [more_in]
        if job.again:
            waits.append(max((job.due_at - timezone.now()).total_seconds(), 0))
        job.failures = 0
        _let_go(job, State.WAITING if waits else State.DONE, min(waits, default=0))


def release(job: Job, error: str | None) -> None:
    """Put back a job that did not finish, or fail it at the last attempt. No error, no attempt counted."""
    with saving(job):
        job.refresh_from_db()
        if error:
            job.failures, job.error = job.failures + 1, error
        _let_go(job, State.FAILED if job.failures >= ATTEMPTS else State.WAITING, job.failures / 2)


def _let_go(job: Job, state: State, delay: float) -> None:
    job.state, job.claim, job.due_at = state, None, timezone.now() + timedelta(seconds=delay)
    job.save()
