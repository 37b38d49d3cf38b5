"""A smear's signed versions, as data and as files."""

from csp.decorators import csp_exempt
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.decorators import method_decorator
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.reports import hl7
from wbcportal.reports.models import Delivery, Printout, Progress
from wbcportal.reports.publishing import export
from wbcportal.smears.models import Report


@extend_schema_serializer(component_name="Report")
class ReportOut(s.ModelSerializer):
    content = s.DictField()
    pdf_sha256 = s.SerializerMethodField(help_text="Null until the PDF of a report of format 1 is first asked for.")
    lis = s.SerializerMethodField(help_text=f"Its delivery: {', '.join(Progress.values)}.")

    class Meta:
        model = Report
        fields = ["version", "sha256", "snapshot", "content", "pdf_sha256", "lis"]

    def get_pdf_sha256(self, report: Report) -> str | None:
        return Printout.objects.filter(report=report).values_list("sha256", flat=True).first()

    def get_lis(self, report: Report) -> str:
        return Delivery.objects.filter(report=report).values_list("state", flat=True).first() or Progress.UNSENT


class Reports(Endpoint):
    @extend_schema(responses=ReportOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """The signed reports. `sha256` is the hash of `snapshot` in UTF-8, and `content` is the snapshot parsed."""
        return Response(ReportOut(self.viewed_smear().reports.order_by("version"), many=True).data)


class ReportFile(FileEndpoint):
    def file(self, kind: str, content_type: str) -> HttpResponse:
        report = get_object_or_404(self.smear().reports, version=self.kwargs["version"])
        name = f"smear-{report.smear_id}-version-{report.version}.{kind}"
        headers = {"Content-Disposition": content_disposition_header(kind != "pdf", name)}
        return HttpResponse(export(report, kind, by=self.user), content_type, headers=headers)


class Pdf(ReportFile):
    @extend_schema(responses={(200, "application/pdf"): bytes})
    @method_decorator(csp_exempt())  # a browser's own PDF viewer can fall under the policy
    def get(self, request: Request, smear_id: int, version: int) -> HttpResponse:
        """A version's PDF, which never changes."""
        return self.file("pdf", "application/pdf")


class Hl7(ReportFile):
    @extend_schema(responses={(200, hl7.MEDIA_TYPE): str})
    def get(self, request: Request, smear_id: int, version: int) -> HttpResponse:
        """A version as an HL7 v2.5.1 ORU^R01 message."""
        return self.file("hl7", f"{hl7.MEDIA_TYPE}; charset=utf-8")
