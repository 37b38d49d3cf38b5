"""Storing thousands of new records at once.

`bulk_create` takes far longer to convert their values than the database takes to store them, and SQLite lets nobody
else write meanwhile. So here they are converted beforehand, and those that many records share only once.
"""

from collections.abc import Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Max, Model


class Rows:
    def __init__(self, model: type[Model], records: Sequence[Model], *, key: str) -> None:
        """`key` names a field that tells the records apart."""
        self.model, self.records, self.key, self.connection = model, records, key, connections[DEFAULT_DB_ALIAS]
        self.columns = {field: self._converted(field) for field in model._meta.concrete_fields if not field.primary_key}

    def insert(self, **late: Sequence[Any]) -> None:
        """Within a transaction. `late` are the values of columns that were not known before. Gives each its id."""
        stored, quote = self.model._default_manager, self.connection.ops.quote_name
        last = stored.aggregate(last=Max("pk"))["last"] or 0
        names = ", ".join(quote(str(field.column)) for field in self.columns)
        marks = ", ".join(["%s"] * len(self.columns))
        rows = zip(*(late.get(field.name, values) for field, values in self.columns.items()), strict=True)
        with self.connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {quote(self.model._meta.db_table)} ({names}) VALUES ({marks})", list(rows))
        ids = dict(stored.filter(pk__gt=last).order_by("pk").values_list(self.key, "pk"))
        for record in self.records:
            record.pk, record._state.adding = ids[getattr(record, self.key)], False

    def _converted(self, field: Field) -> list[Any]:
        values = [getattr(record, field.attname) for record in self.records]
        distinct = {id(value): value for value in values}
        converted = {identity: field.get_db_prep_save(value, self.connection) for identity, value in distinct.items()}
        return [converted[id(value)] for value in values]
