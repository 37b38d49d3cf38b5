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
    """A restore ends the nightly backups."""
    return _folder(latest(PLANNED, RESTORED))


def overdue() -> bool:
    """Nightly backups were asked for, before a restore or since, and there has been none for too long."""
    plan = latest(PLANNED)
    return bool(plan and _folder(plan) and (latest(MADE) or plan).at < timezone.now() - OVERDUE)


def _folder(event: Event | None) -> str:
    return json.loads(event.after)["folder"] if event and event.action == PLANNED else ""
