"""Looking up more values than one query can name."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

BATCH = 900


def among(rows: QuerySet[Any, Any], column: str, wanted: Iterable[Any]) -> Iterator[Any]:
    values = list(filter(None, set(wanted)))
    for start in range(0, len(values), BATCH):
        yield from rows.filter(**{f"{column}__in": values[start : start + BATCH]})
