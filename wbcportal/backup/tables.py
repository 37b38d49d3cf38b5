"""Every table, as lines of JSON that either database can load: an object that names a table, then an array a row.

The tables are those of the migrations that were applied, not of today's models, so older data can be read and written.
"""

import gzip
import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from django.core.management.color import no_style
from django.db import DataError, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, Field, FileField, JSONField, Model, TextField
from django.db.models.functions import Cast
from django.utils.duration import duration_iso_string

from wbcportal.backup.folder import BackupFault, durably

Migration = tuple[str, str]
PLAIN = ("AutoField", "IntegerField", "BooleanField", "FloatField", "CharField", "TextField", "FileField", "JSONField")


def applied() -> list[Migration]:
    loader = MigrationLoader(connection)
    return sorted(loader.applied_migrations.keys() & loader.graph.nodes.keys())


def known(migrations: list[Migration]) -> bool:
    return set(migrations) <= MigrationLoader(None).graph.nodes.keys()


def dump(path: Path, migrations: list[Migration]) -> dict[str, int]:
    """Call this within `one_moment`. Gives each table's number of rows."""
    encode, counts = json.JSONEncoder(default=_spelt, separators=(",", ":")).encode, {}
    with durably(path) as file, gzip.open(file, "wt", compresslevel=1, encoding="ascii") as lines:
        for table, model in _models(migrations).items():
            fields, counts[table] = model._meta.local_concrete_fields, 0
            lines.write(encode({"table": table, "columns": [field.column for field in fields]}) + "\n")
            # JSON is read as its text, in which null differs from NULL.
            columns = [Cast(f.name, TextField()) if isinstance(f, JSONField) else f.attname for f in fields]
            for row in model._base_manager.order_by("pk").values_list(*columns).iterator(20):  # a row may be a model
                lines.write(encode(row) + "\n")
                counts[table] += 1
    return counts


def named_files(migrations: list[Migration]) -> Iterator[str]:
    """The stored files that some row names."""
    for model in _models(migrations).values():
        for field in model._meta.local_concrete_fields:
            if isinstance(field, FileField):
                yield from filter(None, model._base_manager.order_by().values_list(field.name, flat=True).iterator())


def load(path: Path, migrations: list[Migration]) -> None:
    """Replaces the portal's tables. The rows come in one transaction, and `migrate` puts the triggers back."""
    _drop_tables()
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    wanted = dict.fromkeys(step for target in migrations for step in graph.forwards_plan(target))
    executor.migrate(migrations, plan=[(graph.nodes[step], False) for step in wanted])
    models = _models(migrations)
    with _constraints_last(list(models)), connection.cursor() as cursor:
        for table in models:  # a migration may have put rows in
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
        for header, rows in _read(path):
            _insert(models[header["table"]], header["columns"], rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _models(migrations: list[Migration]) -> dict[str, type[Model]]:
    models = MigrationLoader(None).project_state(migrations).apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


def _spelt(value: Any) -> str:
    """Times keep their microseconds, which the audit trail's seals cover."""
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    return duration_iso_string(value) if isinstance(value, timedelta) else str(value)


def _read(path: Path) -> Iterator[tuple[dict[str, Any], Iterable[list[Any]]]]:
    with gzip.open(path, "rt", encoding="ascii") as lines:
        for are_headers, group in groupby(map(json.loads, lines), lambda line: isinstance(line, dict)):
            if are_headers:
                *_, header = group
            else:
                yield header, group


def _drop_tables() -> None:
    ours = {*_models(applied()), "django_migrations"}.intersection(connection.introspection.table_names())
    with connection.schema_editor() as editor:
        for table in ours:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


@contextmanager
def _constraints_last(tables: list[str]) -> Iterator[None]:
    """A transaction whose foreign keys are checked once, at its end. PostgreSQL would queue a check for each row."""
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            yield
            connection.check_constraints(tables)
            return
        cursor.execute(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint "
            "WHERE contype = 'f' AND conrelid::regclass::text = ANY(%s)",
            [tables],
        )
        keys = cursor.fetchall()
        for table, name, _ in keys:
            cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        yield
        for table, name, definition in keys:
            cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")
        cursor.execute("ANALYZE")


def _insert(model: type[Model], columns: list[str], rows: Iterable[list[Any]]) -> None:
    fields, quote = {field.column: field for field in model._meta.local_concrete_fields}, connection.ops.quote_name
    readers = [(at, reader) for at, column in enumerate(columns) if (reader := _reader(fields[column]))]
    into = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"

    def prepared() -> Iterator[list[Any]]:
        for row in rows:
            for at, reader in readers:
                row[at] = None if row[at] is None else reader(row[at])
            yield row

    with connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            statement = f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(columns))})"
            cursor.executemany(statement, prepared())  # type: ignore[arg-type]
            return
        try:
            with connection.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in prepared():
                    copy.write_row(row)
        except DataError as error:  # SQLite holds text of any length, and NULs
            why = str(error).partition("\n")[0]
            raise BackupFault(f"PostgreSQL cannot hold a value of the table {model._meta.db_table}: {why}") from None


def _reader(field: Field) -> Callable[[Any], Any] | None:
    while field.is_relation:
        field = field.target_field  # type: ignore[attr-defined]
    if field.get_internal_type().endswith(PLAIN):
        return None
    if isinstance(field, BinaryField):
        return b64decode
    database = connections["default"]
    return lambda value: field.get_db_prep_save(field.to_python(value), database)
