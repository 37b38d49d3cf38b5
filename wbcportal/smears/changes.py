"""The frame around every change to a smear: one transaction, one lock, and a `refresh` at the end."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.jobs import queue
from wbcportal.smears import calls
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
        was, patient = smear.status, smear.patient_id
        yield smear
        refresh(smear, by=by)
        if smear.patient_id != patient or (smear.status != was and not smear.is_open):
            # Afterwards, since two signers who each held one of a patient's smears would wait for each other.
            transaction.on_commit(lambda: _compare_again(patient, smear), robust=True)


def _compare_again(patient: int, changed: Smear) -> None:
    """Their other smears may now have another last result, or have lost the call that stood in for their own."""
    later = Q(status=Status.SIGNED) & (Q(collected_at__gte=changed.collected_at) | Q(pk__gt=changed.pk))
    others = Smear.objects.filter(Q(status__in=OPEN) | later, patient=patient).exclude(pk=changed.pk)
    for pk in others.values_list("pk", flat=True):
        with locked(pk) as smear:
            reassess(smear)
            if smear.status == Status.SIGNED:
                calls.open_uncovered(smear)


@transaction.atomic
def reassess(smear: Smear) -> None:
    """Have a locked smear follow a change outside it, if it is open.

    One that comes out the same keeps its revision, so that no signature is refused or cancelled for nothing.
    """
    if smear.is_open:
        before = _shown(smear)
        refresh(smear)
        smear.refresh_from_db()
        transaction.set_rollback(_shown(smear) == before)


def _shown(smear: Smear) -> tuple[object, ...]:
    return smear.status, smear.urgency, smear.differential, smear.flags, set(smear.calls.values_list("pk", "closure"))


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
