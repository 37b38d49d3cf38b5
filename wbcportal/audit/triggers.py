"""Makes the database refuse UPDATE and DELETE on every `AppendOnly` table."""

from typing import Any

from django.apps import apps
from django.db import connections

from wbcportal.audit.models import AppendOnly

STATEMENTS = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS {{table}}_no_{verb} BEFORE {verb} ON {{table}} "
        "BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END"
        for verb in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'this table is append-only'; END $$",
        "CREATE OR REPLACE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "EXECUTE FUNCTION refuse_change()",
    ],
}
DROP = {
    "sqlite": ["DROP TRIGGER IF EXISTS {table}_no_update", "DROP TRIGGER IF EXISTS {table}_no_delete"],
    "postgresql": ["DROP TRIGGER IF EXISTS {table}_append_only ON {table}"],
}


def drop(table: str, using: str = "default") -> None:
    """For a migration that must rewrite rows."""
    with connections[using].cursor() as cursor:
        for statement in DROP[connections[using].vendor]:
            cursor.execute(statement.format(table=table))


def install(using: str, **signal: Any) -> None:
    """Runs after every migration, since SQLite drops a table's triggers when it alters the table."""
    connection = connections[using]
    guarded = {model._meta.db_table for model in apps.get_models() if issubclass(model, AppendOnly)}
    with connection.cursor() as cursor:
        for table in guarded.intersection(connection.introspection.table_names(cursor)):
            for statement in STATEMENTS[connection.vendor]:
                cursor.execute(statement.format(table=table))
