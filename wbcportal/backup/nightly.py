"""The backup that is made every night, once a folder is named.

The folder and the lock are in the data folder, not the database: so a restored copy does not write among the live
portal's backups, and whoever runs the database cannot have the keys encrypted to a lock of their own.
"""

import json
import logging
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from wbcportal.audit import trail
from wbcportal.backup import history
from wbcportal.backup.folder import POOL, BackupFault, durably
from wbcportal.lab.models import Site

ACTOR = "(nightly backup)"
AT = time(2)  # by the laboratory's clock
RETRY = timedelta(hours=1)
LOOK_EVERY = 60  # seconds

log = logging.getLogger(__name__)


def plan() -> dict[str, Any]:
    """`folder` and `lock`, as far as they have been given."""
    return json.loads(_file().read_bytes()) if _file().exists() else {}


def keep(**changes: Any) -> None:
    with durably(draft := _file().with_suffix(".new")) as file:
        file.write(json.dumps(plan() | changes).encode())
    draft.replace(_file())


def name_folder(place: Path | None, *, by: str) -> None:
    """None ends the nightly backups."""
    keep(folder=(named := str(place or "")))
    summary = "Named the folder for nightly backups" if place else "Ended the nightly backups"
    trail.record(by, history.PLANNED, summary, after={"folder": named})


def planned_folder() -> Path:
    if not (named := plan().get("folder")):
        raise BackupFault("Name a folder to back up into. With --nightly it is used every night.")
    if not Path(named, POOL).is_dir():  # making it anew would fill the disk beneath a drive that is not mounted
        raise BackupFault(f"The backup folder {named} is gone or empty. Connect its drive, or name it again.")
    return Path(named)


def tend() -> None:
    """Makes the night's backup if it is due: so a computer that was off at night makes it once it is started."""
    if not plan().get("folder") or not _is_due():
        return
    from wbcportal.backup.making import Busy, back_up

    try:
        back_up(planned_folder(), plan()["lock"], thin=True, by=ACTOR)
    except Busy:
        return
    except Exception as error:
        log.exception("The nightly backup failed, and will be tried again in an hour.")
        why = str(error) if isinstance(error, BackupFault | OSError) else f"An error ({type(error).__name__})."
        trail.record(ACTOR, history.FAILED, "The nightly backup failed", reason=why)


def _is_due() -> bool:
    now = timezone.localtime(timezone=Site.current().zone)
    night = datetime.combine(now.date() - timedelta(days=now.time() < AT), AT, now.tzinfo)
    made, failed = history.latest(history.MADE), history.latest(history.FAILED)
    return not (made and made.at >= night) and not (failed and failed.at > now - RETRY)


def _file() -> Path:
    return settings.DATA_DIR / "nightly-backup.json"
