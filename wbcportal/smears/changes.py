"""The frame around every change to a smear: one transaction, one lock, and a `refresh` at the end."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.jobs import queue
from wbcportal.smears.models import OPEN, Priority, Smear, Status
from wbcportal.smears.refresh import ANALYSIS_JOB, refresh


class Conflict(Exception):
    """The smear is not in the state that the caller saw, or that the action needs."""


@contextmanager
def locked(smear_id: int) -> Iterator[Smear]:
    with transaction.atomic():
        yield Smear.objects.select_for_update().get(pk=smear_id)


@contextmanager
def changing(smear_id: int, *, by: User | None = None) -> Iterator[Smear]:
    with locked(smear_id) as smear:
        was = smear.status
        yield smear
        refresh(smear, by=by)
        if smear.status != was and smear.status in (Status.SIGNED, Status.RETRACTED):
            # Afterwards, since two signers who each held one of a patient's smears would wait for each other.
            transaction.on_commit(lambda: _compare_again(smear), robust=True)


def _compare_again(smear: Smear) -> None:
    """The patient's later smears now have another last result."""
    later = Smear.objects.filter(patient=smear.patient_id, status__in=OPEN, collected_at__gte=smear.collected_at)
    for pk in later.exclude(pk=smear.pk).values_list("pk", flat=True):
        with changing(pk):
            pass


@contextmanager
def reviewing(smear: Smear, *, by: User, findings: bool = True) -> Iterator[Smear]:
    """A person's change to an open smear: to its `findings`, or only to its order."""
    require(by, Act.REVIEW)
    with changing(smear.pk, by=by if findings else None) as smear:
        require_open(smear, by=by)
        if findings and smear.status == Status.ANALYSING:
            refresh(smear, by=by)  # records the flags seen so far, before they can be changed
        yield smear


def require_open(smear: Smear, *, by: User | None = None) -> None:
    """A smear that is being amended is open only to a person `by` who may amend it, and takes no images."""
    if smear.status == Status.AMENDING:
        if not by:
            raise Conflict("An amendment cannot change a smear's images or analyse them again.")
        require(by, Act.AMEND)
    if not smear.is_open:
        raise Conflict(f"This smear is {smear.status}, so it can no longer be changed.")


def require_decided(smear: Smear) -> None:
    if smear.flags["undecided"]:
        raise Conflict(f"Decide each possible blast first ({smear.flags['undecided']} left).")


def request_analysis(smear: Smear, *, delay: float = 0) -> None:
    require_open(smear)
    queue.enqueue(ANALYSIS_JOB, smear.pk, priority=_rank(smear), delay=delay)


def reprioritise_analysis(smear: Smear) -> None:
    queue.reprioritise(ANALYSIS_JOB, smear.pk, _rank(smear))


def _rank(smear: Smear) -> int:
    return int(smear.priority == Priority.STAT)
