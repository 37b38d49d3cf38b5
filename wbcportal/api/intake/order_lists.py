"""Lists of patients and orders."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.intake import lists
from wbcportal.intake.previews import Preview
from wbcportal.lab.models import ENCODINGS, DateOrder, Site

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class OrderList(inputs.Strict):
    file = s.FileField(help_text="CSV, TSV or XLSX.")
    date_order = s.ChoiceField(DateOrder.choices, default="", help_text="By default, as the list or the site has it.")
    encoding = s.ChoiceField(
        list(ENCODINGS), default="", help_text="Of text that is not Unicode; by default the site's."
    )
    wbc_confirmed = s.BooleanField(default=False, help_text="Needed to import a WBC over 100 or under 0.1 ×10⁹/L.")


class ListRow(s.Serializer):
    row = s.IntegerField(help_text="As a spreadsheet numbers it.")
    values = s.DictField(help_text="As they were read. The WBC is in the site's unit.")
    patient = s.IntegerField(allow_null=True)
    smear = s.IntegerField(allow_null=True)
    new_patient = s.BooleanField()
    new_smear = s.BooleanField()
    faults = s.ListField(child=s.CharField())
    warnings = s.ListField(child=s.CharField())


class ListRead(s.Serializer):
    ready = s.BooleanField(help_text="Whether it can be imported as it was sent.")
    detail = s.CharField()
    needs_date_order = s.BooleanField()
    needs_encoding = s.BooleanField()
    encoding = s.CharField(allow_blank=True, help_text="In which it was read, if it is not Unicode.")
    new_patients = s.IntegerField()
    new_smears = s.IntegerField()
    columns = s.DictField(child=s.CharField(), help_text="What each heading was taken for.")
    unused_columns = s.ListField(child=s.CharField())
    rows = ListRow(many=True)


class ListEndpoint(Endpoint):
    parser_classes = [MultiPartParser]

    def read(self) -> tuple[Preview, bool]:
        sent = self.parsed(OrderList)
        confirmed = sent.pop("wbc_confirmed")
        return lists.preview(**sent, by=self.user), confirmed


class Previewing(ListEndpoint):
    @extend_schema(request=OrderList, responses=ListRead)
    def post(self, request: Request) -> Response:
        """What importing a list would do. It changes nothing."""
        found, confirmed = self.read()
        obstacle = found.obstacle(wbc_confirmed=confirmed)
        return Response(_answer(found, not obstacle, obstacle or f"It would register {found.news or 'nothing new'}."))


class Importing(ListEndpoint):
    @extend_schema(request=OrderList, responses={201: ListRead, 200: ListRead})
    def post(self, request: Request) -> Response:
        """Import all of a list's rows: 201, or 200 if none is new. A 400 for faults in them has the `rows` too."""
        found, confirmed = self.read()
        try:
            lists.import_list(found, wbc_confirmed=confirmed, by=self.user)
        except ValidationError as error:
            return Response(_answer(found, False, " ".join(error.messages)), status=400)
        return Response(_answer(found, True, f"Imported {found.news or 'nothing new'}."), 201 if found.news else 200)


class Template(FileEndpoint):
    @extend_schema(responses={(200, XLSX): bytes})
    def get(self, request: Request) -> HttpResponse:
        """An empty list to fill in."""
        headers = {"Content-Disposition": 'attachment; filename="orders.xlsx"'}
        return HttpResponse(lists.template(Site.current()), XLSX, headers=headers)


def _answer(found: Preview, ready: bool, detail: str) -> dict[str, Any]:
    """A `ListRead`, without a serializer's cost for each of 20,000 rows."""
    return {
        "ready": ready,
        "detail": detail,
        "needs_date_order": bool(found.reader.open_date),
        "needs_encoding": bool(found.reader.table.unsure),
        "encoding": found.reader.table.encoding,
        "new_patients": len(found.patients),
        "new_smears": len(found.smears),
        "columns": found.reader.used,
        "unused_columns": found.reader.unused,
        "rows": [
            vars(line.entry)
            | {"patient": line.patient and line.patient.pk, "smear": line.smear and line.smear.pk}
            | {"new_patient": line.new_patient, "new_smear": line.new_smear}
            for line in found.lines
        ],
    }
