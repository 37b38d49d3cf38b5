"""Taking a backup while the portal runs."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone
from filelock import FileLock, Timeout

from wbcportal.audit import chain, checkpoints, trail
from wbcportal.audit.models import Event
from wbcportal.audit.moments import one_moment
from wbcportal.backup import files, folder, keys, tables
from wbcportal.backup.folder import Backup, BackupFault
from wbcportal.backup.history import MADE

ATTEMPTS = 3
KEPT, KEPT_MONTHS = 14, 12


class Busy(BackupFault):
    pass


def prepare(place: Path) -> None:
    if place.is_relative_to(settings.DATA_DIR):
        raise BackupFault(f"A backup in {settings.DATA_DIR} would be lost with it. Name a folder on another disk.")
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    (place / folder.POOL).mkdir(mode=0o700, exist_ok=True)


def back_up(place: Path, lock: keys.Lock, *, thin: bool = False, by: str) -> Backup:
    """With `thin`, old backups in that folder are then deleted."""
    if not (portal := Event.objects.order_by("pk").values_list("seal", flat=True).first()):
        raise BackupFault(f"There is nothing to back up: the database is empty (data folder: {settings.DATA_DIR}).")
    prepare(place)
    try:
        with FileLock(place / folder.POOL / "lock", blocking=False):
            last = next(_whole(folder.backups_in(place)), None)
            if last and last.manifest["portal"] != portal:
                raise BackupFault(f"{place} holds the backups of another portal. Name a folder for this one alone.")
            backup = _make(place, lock, last, portal)
            facts = {"folder": str(place), "free_bytes": shutil.disk_usage(place).free}
            facts |= {"missing_files": missing} if (missing := backup.manifest["missing"]) else {}
            trail.record(by, MADE, "Made a backup", after=facts)
            if thin:
                _thin(backup)
    except Timeout:
        raise Busy(f"Another backup into {place} is under way.") from None
    return backup


def back_up_database(place: Path) -> Backup:
    """The tables alone, as they are before a migration."""
    draft, migrations = folder.begin(place), tables.applied()
    with one_moment():
        facts = {"taken_at": timezone.now().isoformat(), "rows": tables.dump(draft / folder.TABLES, migrations)}
    return folder.finish(draft, facts | {"migrations": migrations})


def _make(place: Path, lock: keys.Lock, last: Backup | None, portal: str) -> Backup:
    try:
        with files.copying(place, last) as copier:
            for _ in range(ATTEMPTS):
                facts, overtaken = _write(draft := folder.begin(place), copier)
                if not overtaken:
                    break
        with folder.durably(draft / folder.KEYS) as file:
            file.write(keys.encrypt(lock))
        return folder.finish(draft, {"portal": portal} | facts)
    finally:
        folder.discard_draft(place)  # on a full disk it takes the room of the next attempt


def _write(draft: Path, copier: files.Copier) -> tuple[dict[str, Any], bool]:
    """The checkpoints come before the tables, and the files after, so that neither names what the other lacks.

    Also says whether the portal deleted a file between the reading of its row and its own turn.
    """
    migrations, audit = tables.applied(), f"{checkpoints.FOLDER}/"
    with suppress(OSError):  # the store may be full, which is no time to go without a backup
        chain.checkpoint()
    with copier.listing(draft):
        copier.copy(files.stored(audit))
        with one_moment():
            taken_at, rows = timezone.now(), tables.dump(draft / folder.TABLES, migrations)
            copier.want(tables.named_files(migrations))
        copier.copy(file for file in files.stored() if not file[0].startswith(audit))
        missing = copier.rescue()
        overtaken = bool(missing) and missing > len(set(filter(copier.lacks, tables.named_files(migrations))))
    facts = {"taken_at": taken_at.isoformat(), "files": copier.files, "copied": copier.copied, "missing": missing}
    return facts | {"rows": rows, "migrations": migrations}, overtaken


def _whole(backups: list[Backup]) -> Iterator[Backup]:
    for backup in backups:
        with suppress(BackupFault):
            backup.check()
            yield backup


def _thin(new: Backup) -> None:
    """Keeps the latest backups, and the last of each month. A damaged one is left to a person."""
    backups = [new, *_whole([backup for backup in folder.backups_in(new.path.parent) if backup != new])]
    monthly = {backup.path.name[:7]: backup for backup in reversed(backups)}
    kept = list(dict.fromkeys([*backups[:KEPT], *list(monthly.values())[-KEPT_MONTHS:]]))
    if old := [backup for backup in backups if backup not in kept]:
        files.forget(old, kept)
