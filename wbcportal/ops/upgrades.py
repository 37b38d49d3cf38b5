"""Data and code of different releases: older data is copied before it is migrated, and newer data is refused."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder

from wbcportal.backup.folder import restoring_marker
from wbcportal.ops import folders

COPIES = settings.DATA_DIR / "before-upgrade"
KEPT = 3


def admit(arguments: list[str]) -> None:
    """Before any command."""
    if arguments[0] in ("help", "version") or {"-h", "--help"} & set(arguments):
        return
    if arguments[0] != "restore":
        refuse_unfit_data()
    if arguments[0] == "migrate" and not {"--plan", "--check"} & set(arguments):
        with suppress(DatabaseError):  # `migrate` says so
            if is_pending():
                copy_database()


def refuse_unfit_data() -> None:
    """Every process begins with this. A database that is away is left for the command itself to report."""
    if restoring_marker().exists():
        raise SystemExit("A restore into this data folder has not finished. Run `wbcportal restore` again.")
    if not settings.DATABASE_URL and not (settings.DATA_DIR / folders.DATABASE).exists():
        return
    with suppress(DatabaseError):
        for app, name in MigrationRecorder(connection).applied_migrations():
            if _is_new(app, name):
                raise folders.too_new(f"The database, which has the migration {app}.{name},")
    connection.close()


def _is_new(label: str, name: str) -> bool:
    """Libraries delete their old migrations, so theirs prove nothing."""
    if not (app := apps.app_configs.get(label)):
        return True
    return app.name.startswith("wbcportal.") and not Path(app.path, "migrations", f"{name}.py").exists()


def is_pending(app: str | None = None) -> bool:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes(app)))


def copy_database() -> None:
    """Before migrating. A copy is named by the schema's age, so an upgrade that keeps failing displaces no other."""
    if not (age := len(MigrationRecorder(connection).applied_migrations())):
        return
    (place := COPIES / f"schema-{age:04}").mkdir(parents=True, exist_ok=True)
    try:
        copy = _copy_sqlite(place) if connection.vendor == "sqlite" else _copy_tables(place)
    except (OSError, DatabaseError) as error:
        raise SystemExit(f"The database was not upgraded, since it could not be copied to {place}: {error}") from None
    for old in sorted(other for other in COPIES.glob("schema-*") if other != place)[: 1 - KEPT]:
        shutil.rmtree(old)
    print(f"Upgrading the database. A copy of it as it was is in {copy}", file=sys.stderr)


def _copy_sqlite(place: Path) -> Path:
    """As a file that the earlier release opens."""
    (draft := place / "unfinished").unlink(missing_ok=True)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(draft)])
    return draft.replace(place / folders.DATABASE)


def _copy_tables(place: Path) -> Path:
    from wbcportal.backup import folder, making

    copy = making.back_up_database(place)
    for earlier in folder.backups_in(place)[1:]:
        folder.discard(earlier)
    return copy.path
