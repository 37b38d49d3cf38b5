"""What people do about a call: acknowledge its alert, phone, or close it without having got through."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from django.core.exceptions import ValidationError
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may, require
from wbcportal.audit import trail
from wbcportal.audit.trail import given_reason
from wbcportal.smears import calls as due
from wbcportal.smears.changes import Conflict, locked
from wbcportal.smears.models import Attempt, Call, Closure, Smear, Status, Topic

CLOCK_SLACK = timedelta(minutes=5)


def acknowledge(smear: Smear, calls: Collection[int] | None = None, *, by: User) -> None:
    """End the alert, for everyone: this person sees to it. `calls` are those that they saw; by default, all."""
    require(by, Act.PHONE)
    with locked(smear.pk) as smear:
        unseen = smear.calls.filter(closed_at=None, acknowledged_by="")
        seen = unseen if calls is None else unseen.filter(pk__in=calls)
        if about := "; ".join(seen.values_list("about", flat=True)):
            seen.update(acknowledged_by=by.username)
            trail.record(by, "call.acknowledged", f"Acknowledged the alert: {about}", smear=smear.pk)


def record_attempt(
    smear: Smear,
    *,
    recipient: str,
    reached: bool,
    read_back: bool = False,
    at: datetime | None = None,
    note: str = "",
    calls: Collection[int] | None = None,
    id: UUID | None = None,
    by: User,
) -> Attempt:
    """Record a telephone call about `calls`; by default, all that are open for the smear's patient.

    A read-back closes them. Sending the same `id` again adds nothing.
    """
    require(by, Act.PHONE)
    said = {"recipient": recipient.strip(), "reached": reached, "read_back": read_back, "note": note.strip()}
    with locked(smear.pk) as smear:
        if id and (made := Attempt.objects.filter(pk=id).first()):
            if made.smear_id != smear.pk or any(getattr(made, name) != value for name, value in said.items()):
                raise Conflict("This id was used for another call.")
            return made
        phoned = _chosen(smear, calls)
        patient = phoned[0].patient if phoned else smear.patient
        attempt = Attempt(id=id or uuid4(), smear=smear, patient=patient, caller=by.name, **said)
        attempt.at, attempt.about = at or timezone.now(), "; ".join(call.about for call in phoned) or "The result"
        _check(attempt, smear)
        attempt.save(force_insert=True)
        attempt.calls.set(phoned)
        summary = f"{'Phoned' if reached else 'Could not reach'} {attempt.recipient}: {attempt.about}"
        after = {"at": attempt.at, "read_back": read_back}
        trail.record(by, "call.attempted", summary, smear=smear.pk, after=after, reason=attempt.note)
        for call in phoned:
            call.acknowledged_by = call.acknowledged_by or by.username
            call.save()
        if read_back:
            due.close([call for call in phoned if not call.closed_at], Closure.READ_BACK, "", by=by)
    return attempt


def close(call: Call, reason: str, *, by: User) -> None:
    """Close a call that was not read back, as `closure_for` allows."""
    require(by, Act.PHONE)
    with locked(call.smear_id) as smear:
        call.refresh_from_db()
        if call.closed_at:
            return
        if not (closure := closure_for(call, smear, by)):
            require(by, Act.GIVE_UP)
            raise Conflict("This finding still stands. Try to phone it first.")
        if closure is Closure.WITHDRAWN:
            due.correct(smear, smear.calls.filter(pk=call.pk), given_reason(reason), by=by)
        else:
            due.close([call], closure, given_reason(reason), by=by)


def closure_for(call: Call, smear: Smear, user: User) -> Closure | None:
    """How this person may close an open call without a read-back, if at all."""
    if has_lapsed(call, smear, smear.flags, user):
        return Closure.WITHDRAWN
    return Closure.GIVEN_UP if may(user, Act.GIVE_UP) and call.attempts.exists() else None


def has_lapsed(call: Call, smear: Smear, flags: Mapping[str, Any], user: User) -> bool:
    """Whether a result with these flags lacks the call's finding.

    For staff, only another measured value ends a critical one: a value that is merely missing does not.
    """
    if call.topic == Topic.CORRECTION:
        return False
    if smear.status == Status.VOID:
        return True
    if call.topic in due.findings(flags, smear.differential):
        return False
    measure = {Topic.LOW_ANC: "anc", Topic.LOW_WBC: "wbc", Topic.HIGH_WBC: "wbc"}.get(Topic(call.topic))
    return may(user, Act.GIVE_UP) or bool(measure and smear.differential[measure] is not None)


def _chosen(smear: Smear, ids: Collection[int] | None) -> list[Call]:
    """A call that a colleague has just closed can still be named, so that no telephone call goes unrecorded."""
    if ids is None:
        waiting = smear.calls.filter(closed_at=None).order_by("pk")
        chosen = list(waiting.filter(patient=smear.patient_id) or waiting)
    elif len(chosen := list(smear.calls.filter(pk__in=ids).order_by("pk"))) < len(set(ids)):
        raise ValidationError({"calls": "Some of these calls are not this smear's."})
    if len({call.patient_id for call in chosen}) > 1:
        raise ValidationError({"calls": "These calls concern different patients. Record one patient's at a time."})
    return chosen


def _check(attempt: Attempt, smear: Smear) -> None:
    if not attempt.recipient:
        raise ValidationError({"recipient": "Say whom you phoned, or tried to."})
    if attempt.read_back and not attempt.reached:
        raise ValidationError({"read_back": "Somebody who was not reached cannot have read it back."})
    earliest = min(smear.collected_at, smear.created_at)  # the ward's clock may be ahead
    if not earliest - CLOCK_SLACK <= attempt.at <= timezone.now() + CLOCK_SLACK:
        raise ValidationError({"at": "The call must lie between the collection and now."})
