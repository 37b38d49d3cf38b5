"""Restoring a backup into a portal that has no data."""

from datetime import datetime

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction

from wbcportal.audit import chain, checkpoints, seals, trail, triggers
from wbcportal.backup import files, folder, history, keys, nightly, tables
from wbcportal.backup.folder import Backup, BackupFault, restoring_marker
from wbcportal.jobs.models import Job, State
from wbcportal.jobs.sweeper import bury, living_workers
from wbcportal.reports import outbox


def check(backup: Backup, passphrase: str | None, *, every_file: bool = True) -> dict[str, bytes]:
    """Reads all of it, and changes nothing. Gives its keys."""
    backup.check()
    if not tables.known(_migrations(backup)):
        raise backup.too_new()
    if not is_whole_portal(backup):
        return {}
    unlocked = {} if passphrase is None else keys.decrypt((backup.path / folder.KEYS).read_bytes(), passphrase)
    if every_file:
        files.check(backup)
    return unlocked


def is_whole_portal(backup: Backup) -> bool:
    """One that was taken before a migration holds the database alone."""
    return folder.LISTING in backup.manifest.get("parts", [])


def restore(backup: Backup, passphrase: str | None, *, every_file: bool = True) -> int:
    """With no passphrase, the trail goes on under a new key unless its own is here.

    Unless `every_file` must be whole, it leaves out those that are not, and gives their number.
    """
    left_out = 0
    resumed = restoring_marker().exists() and restoring_marker().read_bytes() == _database()
    if not resumed:
        _require_no_data()
    unlocked = check(backup, passphrase, every_file=every_file)
    if is_whole_portal(backup) and not resumed:
        _require_no_other_trail(backup)
    if unlocked and settings.AUDIT_KEY and seals.read_key() != unlocked["audit.key"]:
        raise BackupFault("WBC_AUDIT_KEY is not this backup's key. Unset it: the restore writes the right one.")

    with folder.durably(restoring_marker()) as file:
        file.write(_database())
    tables.load(backup.path / folder.TABLES, _migrations(backup))
    if is_whole_portal(backup):
        _put_back_keys(unlocked)
        left_out = files.put_back(backup, checked=every_file)
        call_command("migrate", verbosity=0, skip_checks=True)
        nightly.keep(folder="")  # in a data folder that outlived its database, they would thin out later backups
        _resume(backup, left_out, key_lost=not unlocked)
    else:  # it stays unmigrated, for the release that it came from
        triggers.install(connection.alias)
    restoring_marker().unlink()
    return left_out


def _require_no_data() -> None:
    present = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table in {"audit_event", "accounts_user", "smears_patient"}.intersection(present):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                where = "database (DATABASE_URL)" if settings.DATABASE_URL else "data folder (WBC_DATA_DIR)"
                raise BackupFault(f"This portal has data, which a restore never overwrites. Name an empty {where}.")
    if "jobs_worker" in present and living_workers().exists():
        raise BackupFault("This portal's workers are running. Stop it, and restore 15 seconds later.")


def _require_no_other_trail(backup: Backup) -> None:
    """A checkpoint that the backup lacks would show its trail as cut off."""
    prefix = f"{checkpoints.FOLDER}/"
    if there := sum(1 for _ in files.stored(prefix)):
        own = (entry.name for entry in files.listed(backup) if entry.name.startswith(prefix))
        if there > sum(map(default_storage.exists, own)):
            raise BackupFault(
                "The file store has audit checkpoints that this backup lacks: of later work, or of another portal. "
                f"Restore into an empty data folder or bucket, or first move `{prefix}` out of the store and keep it."
            )


def _put_back_keys(unlocked: dict[str, bytes]) -> None:
    for name in unlocked.keys() & {"audit.key", "secret.key"}:
        path = settings.DATA_DIR / name
        if path.exists() and path.read_bytes().strip() != unlocked[name]:  # no key is ever destroyed
            path.replace(path.with_name(f"replaced-{folder.sha256_of(path)[:8]}-{name}"))
        with folder.durably(path) as file:
            file.write(unlocked[name])


@transaction.atomic
def _resume(backup: Backup, left_out: int, *, key_lost: bool) -> None:
    try:
        chain.key()
    except seals.KeyFault:
        if not key_lost:
            raise
        trail.start_new_key("The portal was restored from a backup without its passphrase")
    Session.objects.all().delete()  # some have been signed out of since
    outbox.hold()
    for worker in set(Job.objects.filter(state=State.RUNNING).values_list("worker", flat=True)):
        bury(worker, None)
    living_workers().delete()
    taken_at = datetime.fromisoformat(backup.manifest["taken_at"])
    summary = f"Restored the backup of {taken_at:%Y-%m-%d %H:%M} UTC"
    trail.record(
        trail.COMMAND_LINE, history.RESTORED, summary + f", without {left_out:,} of its files" * bool(left_out)
    )


def _migrations(backup: Backup) -> list[tables.Migration]:
    return [(app, name) for app, name in backup.manifest["migrations"]]


def _database() -> bytes:
    return " ".join(str(connection.settings_dict[part]) for part in ("HOST", "PORT", "NAME")).encode()
