"""Writing the audit trail."""

import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model
from django.utils import timezone

from wbcportal.audit.models import Event

# No user name may hold a bracket, so nobody can pass for these.
ANALYSIS = "(analysis)"
COMMAND_LINE = "(command line)"
NOBODY = "(not signed in)"

ONE_VIEW = timedelta(minutes=10)


class _Encoder(DjangoJSONEncoder):
    def default(self, o: object) -> Any:
        return str(o) if isinstance(o, Model) else super().default(o)


def canonical(value: object) -> str:
    """The one spelling of a value as JSON, fit for hashing."""
    return json.dumps(value, cls=_Encoder, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def record(
    actor: object,
    action: str,
    summary: str,
    *,
    smear: int | None = None,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    reason: str = "",
) -> None:
    """Call this inside the transaction that makes the change."""
    Event.objects.create(
        actor=str(actor),
        action=action,
        summary=summary,
        smear=smear,
        before=canonical(before) if before else "",
        after=canonical(after) if after else "",
        reason=reason,
    )


def record_view(actor: object, smear: int) -> None:
    """A page or script that keeps polling a smear is one view, not hundreds."""
    recent = Event.objects.filter(smear=smear, actor=str(actor), action="smear.viewed")
    if not recent.filter(at__gt=timezone.now() - ONE_VIEW).exists():
        record(actor, "smear.viewed", "Viewed the smear", smear=smear)


def assign(row: object, values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Set a row's fields, and return those that changed: as they were, and as they are."""
    after = {name: value for name, value in values.items() if getattr(row, name) != value}
    before = {name: getattr(row, name) for name in after}
    for name, value in after.items():
        setattr(row, name, value)
    return before, after
