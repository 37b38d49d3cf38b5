"""Gives the jobs of dead workers to living ones. It needs the database, but no broker."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections
from django.db.models import Q, QuerySet
from django.utils import timezone

from wbcportal.audit import chain
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State, Worker

HEARTBEAT = 2.0  # seconds
SILENCE = timedelta(seconds=15)
LONGEST_SLICE = timedelta(minutes=5)

log = logging.getLogger(__name__)


def living_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - SILENCE)


def sweep() -> None:
    from wbcportal.jobs import broker

    now = timezone.now()
    silent = Q(claimed_at__lt=now - SILENCE) & ~Q(worker__in=living_workers().values("name"))
    release_all(silent | Q(claimed_at__lt=now - LONGEST_SLICE), "the worker stopped answering")
    Worker.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
    if queue.due(queue.SOON).exists():
        broker.wake()
        broker.forget_delivered()
    chain.checkpoint()
    pulse()


def pulse() -> None:
    """For a container's health check, which looks at the file's age."""
    if settings.PULSE_FILE:
        Path(settings.PULSE_FILE).touch()


def bury(worker: str, error: str | None) -> None:
    """For a worker that is known to be dead: its job need not wait out the silence."""
    Worker.objects.filter(name=worker).delete()
    release_all(Q(worker=worker), error)


def release_all(which: Q, error: str | None) -> None:
    for job in Job.objects.filter(which, state=State.RUNNING):
        try:
            with suppress(queue.ClaimLost):  # it finished after all
                queue.release(job, error)
        except Exception:  # one such job must not hold up the others
            log.exception("The job '%s' could not be put back, and will be tried again.", job)


def every(seconds: float, chore: Callable[[], None]) -> NoReturn:
    """Repeat a chore for ever, through database restarts."""
    while True:
        try:
            close_old_connections()
            chore()
        except Exception:
            log.exception("%s failed, and will be tried again.", chore.__name__)
        time.sleep(seconds)
