"""The Celery worker: one task, which works through the job table, and a heartbeat."""

import logging
import os
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import Any
from uuid import uuid4

from celery.signals import worker_ready
from django.db import close_old_connections
from django.utils import timezone

from wbcportal.jobs import queue
from wbcportal.jobs.broker import WAKE, app
from wbcportal.jobs.models import Job, Worker
from wbcportal.jobs.sweeper import HEARTBEAT, every

__all__ = ["app", "drain", "give_way"]

NAME = os.environ.get("WBC_WORKER_NAME") or uuid4().hex
log = logging.getLogger(__name__)


@app.task(name=WAKE)
def work() -> None:
    close_old_connections()
    drain()


def drain() -> None:
    """Run jobs until none is due soon."""
    while queue.due(queue.SOON).exists():
        if job := queue.claim(NAME):
            _run(job)
        else:
            time.sleep(0.03)


def give_way(job: Job) -> None:
    """For a job that cannot be cut into slices: run those that are more urgent, and come back."""
    queue.renew(job)
    while urgent := queue.claim(NAME, above=job.priority):
        _run(urgent)
        queue.renew(job)


def _run(job: Job) -> None:
    with suppress(queue.ClaimLost):
        try:
            queue.finish(job, import_module(queue.HANDLERS[job.kind].module).run(job))
        except queue.ClaimLost:
            raise
        except Exception as error:
            log.exception("The job '%s' failed.", job)
            queue.release(job, f"the worker met an error ({type(error).__name__})")


@worker_ready.connect
def _start(**signal: Any) -> None:
    for handler in queue.HANDLERS.values():
        getattr(import_module(handler.module), "prepare", lambda: None)()
    threading.Thread(target=every, args=(HEARTBEAT, _beat), daemon=True).start()


def _beat() -> None:
    Worker.objects.update_or_create(name=NAME, defaults={"seen_at": timezone.now()})
