"""How the portal is doing, for admins. It names smears by number, and no patient."""

import json
import shutil
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import Count, Min, Q
from django.utils import timezone

from wbcportal import __version__
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import checkpoints
from wbcportal.backup import history
from wbcportal.intake.models import Watch
from wbcportal.jobs.models import Job, State
from wbcportal.jobs.sweeper import living_workers

LITTLE_ROOM = 5 * 10**9  # bytes
FAILURES_LISTED = 20


def status(*, by: User) -> dict[str, Any]:
    require(by, Act.SETTINGS)
    failed, disk = Job.objects.filter(state=State.FAILED), shutil.disk_usage(settings.DATA_DIR)
    found = {
        "release": __version__,
        "database": connection.display_name,
        "store": "S3" if settings.S3_URL else "Data folder",
        "workers": living_workers().count(),
        "queue": _queue(),
        "failed": failed.count(),
        "failures": list(failed.order_by("-due_at").values("kind", "subject", "error", "due_at")[:FAILURES_LISTED]),
        "disk": {"free_bytes": disk.free, "total_bytes": disk.total},
        "backup": _backup(),
    }
    return found | {"problems": _problems(found)}


def _queue() -> list[dict[str, Any]]:
    """Jobs that are set for later, such as deleting an export, are not waiting."""
    waiting, running = Q(state=State.WAITING, due_at__lte=timezone.now()), Q(state=State.RUNNING)
    kinds = Job.objects.filter(waiting | running).values("kind").order_by("kind")
    counts = {"waiting": Count("pk", filter=waiting), "running": Count("pk", filter=running)}
    return list(kinds.annotate(**counts, since=Min("due_at", filter=waiting)))  # type: ignore[arg-type]


def _backup() -> dict[str, Any]:
    made, tried = history.latest(history.MADE), history.latest(history.MADE, history.FAILED)
    facts = json.loads(made.after) if made else {}
    return {
        "made_at": made and made.at,
        "folder": facts.get("folder", ""),
        "free_bytes": facts.get("free_bytes"),
        "missing_files": facts.get("missing_files", 0),
        "nightly_folder": history.nightly_folder(),
        "overdue": history.overdue(),
        "failure": tried.reason if tried else "",
    }


def _problems(found: dict[str, Any]) -> list[str]:
    backup, naming = found["backup"], "On the server, run: wbcportal backup FOLDER --nightly"
    untried = bool(backup["nightly_folder"]) and not backup["failure"]
    room = LITTLE_ROOM if backup["free_bytes"] is None else backup["free_bytes"]
    checks = [
        (not found["workers"], "No worker is running, so nothing is analysed or sent to the LIS."),
        (found["disk"]["free_bytes"] < LITTLE_ROOM, "The data folder's disk is nearly full."),
        (fault := _store_fault(), f"The file store cannot be read: {fault}."),
        (not backup["nightly_folder"] and not settings.DEMO, f"No nightly backup is set up. {naming}"),
        (backup["failure"], f"The nightly backup failed. {backup['failure']}"),
        (backup["overdue"], "The backup is overdue." + " Is the scheduler running?" * untried),
        (backup["missing_files"], "The last backup found that stored files are lost. Run: wbcportal verify"),
        (room < LITTLE_ROOM, "The backups' disk is nearly full."),
    ]
    watching = "See that it is mounted, and that `wbcportal watch` runs on it. If it is out of use, add --forget."
    unread = [f"The camera's folder {watch.path} is not being read. {watching}" for watch in Watch.silent()]
    return [words for holds, words in checks if holds] + unread


def _store_fault() -> str:
    try:
        default_storage.exists(checkpoints.FOLDER)
    except OSError as error:
        return str(error.strerror)
    return ""
