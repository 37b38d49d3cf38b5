"""Paging and filters. A filter is a serializer whose fields' sources are the lookups."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers as s
from rest_framework.generics import ListAPIView

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint


class Paging(s.Serializer):
    page_size = s.IntegerField(required=False, min_value=1, max_value=1000, help_text="By default, 100.")


class Listing(Endpoint, ListAPIView):
    """For a list that grows without end. It comes in pages."""

    filters: type[s.Serializer] = s.Serializer
    read_elsewhere = (*Endpoint.read_elsewhere, "page", "page_size")

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        return queryset.filter(**self.asked(self.filters))

    def paginate_queryset(self, queryset: Any) -> Any:
        paginator: Any = self.paginator
        paginator.page_size = self.parsed(Paging, self.request.query_params).get("page_size", paginator.page_size)
        return super().paginate_queryset(queryset)


class Part(s.Serializer):
    """For one smear's rows, which come as a plain array: whole, unless the caller asks for a part."""

    after = inputs.number(required=False, help_text="Only those with a greater `id`.")
    limit = inputs.number(required=False, min_value=1)


def part(rows: Iterable[dict[str, Any]], after: int = 0, limit: int | None = None, **equal: Any) -> list[dict]:
    return [row for row in rows if row["id"] > after and all(row[name] == equal[name] for name in equal)][:limit]
