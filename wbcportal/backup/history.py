"""What the audit trail says of backups. It is how a web server on another machine knows."""

import json
from datetime import timedelta

from django.utils import timezone

from wbcportal.audit.models import Event

MADE, FAILED, PLANNED, RESTORED = "backup.made", "backup.failed", "backup.planned", "backup.restored"
OVERDUE = timedelta(hours=36)


def latest(*actions: str) -> Event | None:
    return Event.objects.filter(action__in=actions).order_by("-at").first()


def nightly_folder() -> str:
    plan = latest(PLANNED)
    return json.loads(plan.after)["folder"] if plan else ""


def overdue() -> bool:
    """Nightly backups were asked for, and there has been none for too long."""
    last = nightly_folder() and (latest(MADE) or latest(PLANNED))
    return isinstance(last, Event) and last.at < timezone.now() - OVERDUE
