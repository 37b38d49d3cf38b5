"""Writing the audit trail."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from wbcportal.audit import chain, checking, seals
from wbcportal.audit.models import Event

# No user name may hold a bracket, so nobody can pass for these.
ANALYSIS = "(analysis)"
COMMAND_LINE = "(command line)"
NOBODY = "(not signed in)"

ONE_VIEW = timedelta(minutes=10)
# These wait for the sweeper's next checkpoint. Any other event gets one as it is committed.
FREQUENT = ("image.", "cell.", "smear.viewed", "access.refused", "user.refused")


class _Encoder(DjangoJSONEncoder):
    def default(self, o: object) -> Any:
        return str(o) if isinstance(o, Model) else super().default(o)


def canonical(value: object) -> str:
    """The one spelling of a value as JSON, fit for hashing."""
    return json.dumps(value, cls=_Encoder, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def draft(
    actor: object,
    action: str,
    summary: str,
    *,
    smear: int | None = None,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    reason: str = "",
) -> Event:
    return Event(
        actor=str(actor),
        action=action,
        summary=summary,
        smear=smear,
        before=canonical(before) if before else "",
        after=canonical(after) if after else "",
        reason=reason,
    )


def record(actor: object, action: str, summary: str, *, parts: Sequence[Event] = (), **details: Any) -> None:
    """Call this inside the transaction that makes the change. `details` are those of `draft`.

    A change in bulk gives a draft for each of its `parts`, which are recorded first.
    """
    chain.append(draft(actor, action, summary, **details), chain.key(), parts=parts)
    if not action.startswith(FREQUENT):
        transaction.on_commit(chain.checkpoint, robust=True)


def given_reason(text: str) -> str:
    """For a change that nobody may make without saying why."""
    if not text.strip():
        raise ValidationError({"reason": "Give a reason."})
    return text.strip()


@transaction.atomic
def start_new_key(reason: str) -> None:
    """Go on after the key was lost. Earlier seals can no longer be checked, and `verify` says so from then on."""
    reason = given_reason(reason)
    key = seals.make_key()
    if checking.sealed_any(key) or not Event.objects.exists():
        raise ValidationError(f"{seals.where()} holds a key of this trail, so it is not lost. Run `wbcportal verify`.")
    after = canonical({"sha256": checking.digest(Event.objects.all())})
    summary = "Replaced the audit trail's lost key"
    chain.append(Event(actor=COMMAND_LINE, action=chain.NEW_KEY, summary=summary, after=after, reason=reason), key)
    transaction.on_commit(chain.checkpoint)


def record_view(actor: object, smear: int | None) -> None:
    """Of a smear, or with None of the trail itself. A page or script that keeps polling is one view, not hundreds."""
    action, what = ("smear.viewed", "the smear") if smear else ("audit.viewed", "the audit trail")
    recent = Event.objects.filter(smear=smear) if smear else Event.objects.all()
    if not recent.filter(actor=str(actor), action=action, at__gt=timezone.now() - ONE_VIEW).exists():
        record(actor, action, f"Viewed {what}", smear=smear)


def assign(row: object, values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Set a row's fields, and return those that changed: as they were, and as they are."""
    after = {name: value for name, value in values.items() if getattr(row, name) != value}
    before = {name: getattr(row, name) for name in after}
    for name, value in after.items():
        setattr(row, name, value)
    return before, after
