"""Cohorts: their statistics, saving them, and exporting them."""

from collections.abc import Iterator
from typing import Any

from django.http import FileResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.cohorts import exports, files, saving
from wbcportal.cohorts.models import Cohort, Export, Kind
from wbcportal.cohorts.selection import CHOICES, select
from wbcportal.cohorts.statistics import describe, open_calls
from wbcportal.jobs.models import State

CSV = {(200, "text/csv"): str}


class OwnFilters(inputs.Strict):
    since = s.DateField(required=False, help_text="The first day of collection.")
    until = s.DateField(required=False, help_text="The last day of collection.")
    age = s.ChoiceField(list(CHOICES["age"]), required=False)
    sex = s.ChoiceField(list(CHOICES["sex"]), required=False)
    flag = s.ChoiceField(list(CHOICES["flag"]), required=False, help_text="As it stood before signing.")
    conclusion = s.ChoiceField(list(CHOICES["conclusion"]), required=False)
    method = s.ChoiceField(list(CHOICES["method"]), required=False)
    reviewer = s.CharField(required=False, max_length=150, help_text="The signer's user name.")
    list = inputs.number(1, required=False, help_text="From `cohorts/lists/`.")


class Filters(OwnFilters):
    cohort = inputs.number(1, required=False, help_text="A saved one, which the other filters narrow.")


class NewList(inputs.Strict):
    record_numbers = s.ListField(child=s.CharField(max_length=64), allow_empty=False, max_length=saving.LONGEST_LIST)


class ListOut(s.Serializer):
    id = s.IntegerField()
    unknown = s.ListField(child=s.CharField(), help_text="The entries that are nobody's record number.")


class NewCohort(inputs.Strict):
    name = s.CharField(max_length=100)
    filters = OwnFilters(required=False)


@extend_schema_serializer(component_name="Cohort")
class CohortOut(s.ModelSerializer):
    class Meta:
        model = Cohort
        fields = ["id", "name", "filters", "by"]


class NewExport(inputs.Strict):
    kind = s.ChoiceField(Kind.choices)
    filters = Filters(required=False)
    identified = s.BooleanField(default=False)
    reason = s.CharField(required=False, allow_blank=True, max_length=inputs.LONGEST_TEXT)


@extend_schema_serializer(component_name="Export")
class ExportOut(s.ModelSerializer):
    state = s.ChoiceField(State.choices)
    identified = s.BooleanField()

    class Meta:
        model = Export
        fields = ["id", "kind", "identified", "asked_at", "state", "done", "total"]


class CohortEndpoint(Endpoint):
    act = Act.COHORTS
    parser_classes: Any = [JSONParser]  # a form cannot nest `filters`, which would be lost

    def filters(self, shape: type[s.Serializer] = Filters) -> dict[str, Any]:
        """One that is unknown, empty or repeated is refused: passing over it gives a larger cohort than was meant."""
        for name, values in self.request.query_params.lists():
            if len(values) > 1 or not (values[0].strip() or name in ("since", "until")):
                raise s.ValidationError({name: ["Give one value, or leave this filter out."]})
        return self.parsed(shape, self.request.query_params)


class Download(CohortEndpoint, FileEndpoint):
    def csv(self, name: str, text: Iterator[str]) -> StreamingHttpResponse:
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        return StreamingHttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)


class Table(Download):
    @extend_schema(parameters=[Filters], responses=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """A de-identified row for each signed smear."""
        return self.csv("cohort", exports.stream_table(self.filters(), by=self.user))


class Summary(Download):
    @extend_schema(parameters=[Filters], responses=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """The summary table, with small counts hidden."""
        return self.csv("summary", exports.stream_summary(self.filters(), by=self.user))


class Dictionary(Download):
    @extend_schema(responses=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """What each column of the table holds."""
        return self.csv("dictionary", files.dictionary_csv())


class Statistics(CohortEndpoint):
    @extend_schema(parameters=[Filters], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The figures of the admin's dashboard. Small counts are not hidden, so this is not for publication."""
        return Response(describe(select(self.filters(), by=self.user)) | {"open_calls": open_calls()})


class Lists(CohortEndpoint):
    @extend_schema(request=NewList, responses={201: ListOut})
    def post(self, request: Request) -> Response:
        """Turn record numbers into a `list` filter, so that they stay out of URLs."""
        stored, unknown = saving.store_list(self.parsed(NewList)["record_numbers"], by=self.user)
        return Response({"id": stored.pk, "unknown": unknown}, status=201)


class Cohorts(CohortEndpoint):
    @extend_schema(responses=CohortOut(many=True))
    def get(self, request: Request) -> Response:
        """The saved cohorts."""
        return Response(CohortOut(Cohort.objects.order_by("name"), many=True).data)

    @extend_schema(request=NewCohort, responses={201: CohortOut})
    def post(self, request: Request) -> Response:
        """Save filters under a name. A saved cohort's exports keep each patient's study id."""
        values = self.parsed(NewCohort)
        cohort = saving.save_cohort(values["name"], values.get("filters", {}), by=self.user)
        return Response(CohortOut(cohort).data, status=201)


class OneCohort(CohortEndpoint):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, cohort_id: int) -> Response:
        """Delete a saved cohort and its study ids. 409 while an export of it is being made."""
        saving.delete_cohort(get_object_or_404(Cohort, pk=cohort_id), by=self.user)
        return Response(status=204)


class Exports(CohortEndpoint):
    @extend_schema(responses=ExportOut(many=True))
    def get(self, request: Request) -> Response:
        """Your exports of the last seven days, with their progress in smears."""
        return Response(ExportOut(exports.own_exports(self.user), many=True).data)

    @extend_schema(request=NewExport, responses={202: ExportOut})
    def post(self, request: Request) -> Response:
        """Have a worker make a file. An identified one needs a `reason`."""
        values = self.parsed(NewExport)
        export = exports.start(filters=values.pop("filters", {}), **values, by=self.user)
        return Response(ExportOut(exports.own_exports(self.user).get(pk=export.pk)).data, status=202)


class ExportFile(Download):
    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, export_id: int) -> FileResponse:
        """The file of one of your exports. 409 until it is done."""
        export = get_object_or_404(exports.own_exports(self.user), pk=export_id)
        file, kind = exports.fetch(export, by=self.user), "application/octet-stream"
        return FileResponse(file, as_attachment=True, filename=export.file_name, content_type=kind)
