"""The frame around every change to a smear: one transaction, one lock, and a `refresh` at the end."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.jobs import queue
from wbcportal.smears.models import Priority, Smear, Status
from wbcportal.smears.refresh import ANALYSIS_JOB, refresh


class Conflict(Exception):
    """The smear is not in the state that the caller saw, or that the action needs."""


@contextmanager
def changing(smear_id: int, *, by: User | None = None) -> Iterator[Smear]:
    with transaction.atomic():
        smear = Smear.objects.select_for_update().get(pk=smear_id)
        yield smear
        refresh(smear, by=by)


@contextmanager
def reviewing(smear: Smear, *, by: User) -> Iterator[Smear]:
    """A person's change to an open smear."""
    require(by, Act.REVIEW)
    with changing(smear.pk, by=by) as locked:
        require_open(locked)
        if locked.status == Status.ANALYSING:
            refresh(locked, by=by)  # records the flags seen so far, before they can be changed
        yield locked


def require_open(smear: Smear) -> None:
    if not smear.is_open:
        raise Conflict(f"This smear is {smear.status}, so it can no longer be changed.")


def request_analysis(smear: Smear, *, delay: float = 0) -> None:
    queue.enqueue(ANALYSIS_JOB, smear.pk, priority=int(smear.priority == Priority.STAT), delay=delay)
