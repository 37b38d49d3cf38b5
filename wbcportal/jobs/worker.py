"""The Celery worker: one task, which works through the job table, and a heartbeat."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any
from uuid import uuid4

from celery.signals import worker_init
from django.db import close_old_connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models import Q
from django.utils import timezone

from wbcportal.jobs import queue
from wbcportal.jobs.broker import WAKE, app
from wbcportal.jobs.models import Job, Worker
from wbcportal.jobs.sweeper import HEARTBEAT, SILENCE, every, pulse, release_all

__all__ = ["app", "drain", "give_way", "pauses"]

NAME = os.environ.get("WBC_WORKER_NAME") or uuid4().hex
OVERDUE, PAUSE_EVERY = 3.0, 0.3  # seconds

log = logging.getLogger(__name__)
_at_work = threading.Lock()


@app.task(name=WAKE)
def work() -> None:
    with _at_work:
        close_old_connections()
        _put_back_dropped()
        drain()


def drain() -> None:
    """Run jobs until none is due soon."""
    while first := queue.due(queue.SOON).order_by("due_at").values_list("due_at", flat=True).first():
        if first <= timezone.now() and (job := queue.claim(NAME)):
            _run(job)
        else:
            time.sleep(0.03)


def give_way(job: Job) -> None:
    """For a job that cannot be cut into slices: run those that are more urgent, and come back."""
    queue.renew(job)
    while urgent := queue.claim(NAME, above=job.priority):
        _run(urgent)
        queue.renew(job)


def pauses(job: Job, note: Callable[[float], object]) -> Callable[[float], None]:
    """A call that such a job makes with its progress. Now and then it has that noted, and gives way."""
    paused = time.monotonic()

    def pause(progress: float) -> None:
        nonlocal paused
        if time.monotonic() - paused > PAUSE_EVERY:
            note(progress)
            give_way(job)
            paused = time.monotonic()

    return pause


def _run(job: Job) -> None:
    with suppress(queue.ClaimLost):
        try:
            started = time.monotonic()
            queue.finish(job, import_module(queue.HANDLERS[job.kind].module).run(job))
            facts = {"job": job.kind, "subject": job.subject, "ms": round(1000 * (time.monotonic() - started))}
            log.info("job", extra={"facts": facts})
        except queue.ClaimLost:
            raise
        except Exception as error:
            log.exception("The job '%s' failed.", job)
            queue.release(job, f"the worker met an error ({type(error).__name__})")


def _put_back_dropped() -> None:
    """Call this between jobs. One that is still in this worker's name is one whose end it could not write down.

    The sweeper would leave it alone, since its worker lives.
    """
    release_all(Q(worker=NAME), "the worker could not write to the database")


def look_around() -> None:
    """Do what no message has come for, so that the laboratory works on while the broker is away."""
    if _at_work.acquire(blocking=False):
        try:
            _put_back_dropped()
            if queue.due(-OVERDUE).exists():
                drain()
        finally:
            _at_work.release()


def _limit_transaction(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    """A worker that freezes or is cut off in a transaction would keep its smear locked, even against the sweeper.

    SQLite has no such limit, so there `up` kills a frozen worker.
    """
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"SET idle_in_transaction_session_timeout = '{SILENCE.seconds}s'")


@worker_init.connect
def _start(**signal: Any) -> None:
    connection_created.connect(_limit_transaction)
    try:
        for handler in queue.HANDLERS.values():
            getattr(import_module(handler.module), "prepare", lambda: None)()
    finally:  # Celery logs the error and goes on, as it should if the database is only away
        for chore in (beat, look_around):
            threading.Thread(target=every, args=(HEARTBEAT, chore), daemon=True).start()


def beat() -> None:
    alive = Worker(name=NAME, seen_at=timezone.now())
    Worker.objects.bulk_create([alive], update_conflicts=True, unique_fields=["name"], update_fields=["seen_at"])
    pulse()
