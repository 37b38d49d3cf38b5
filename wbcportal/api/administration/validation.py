"""The laboratory's validation of the engine."""

from dataclasses import asdict

from csp.decorators import csp_exempt
from django.http import HttpResponse
from django.utils.decorators import method_decorator
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import FileEndpoint
from wbcportal.api.administration.cohorts import CohortEndpoint, Filters
from wbcportal.lab.models import method_choices
from wbcportal.quality import manual_counts
from wbcportal.quality.printing import print_validation
from wbcportal.quality.validation import REFERENCES, SIGNED, Validation, validate


class Question(Filters):
    method = s.ChoiceField(method_choices(), required=False, help_text="By default, the site's.")
    reference = s.ChoiceField(list(REFERENCES), default=SIGNED)


class CountsFile(inputs.Strict):
    file = s.FileField(help_text="CSV: an `accession` column, and a column for each class.")


class CountsStored(s.Serializer):
    smears = s.IntegerField()


class Figures(CohortEndpoint):
    def validation(self) -> Validation:
        filters = self.filters(Question)
        return validate(filters, filters.pop("reference"), by=self.user)

    @extend_schema(parameters=[Question], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The machine's answers against the signed ones, or against independent manual counts."""
        return Response(asdict(self.validation()))


class Pdf(Figures, FileEndpoint):
    @extend_schema(parameters=[Question], responses={(200, "application/pdf"): bytes})
    @method_decorator(csp_exempt())  # a browser's own PDF viewer can fall under the policy
    def get(self, request: Request) -> HttpResponse:  # type: ignore[override]
        """The same as a report for an inspector. 404 if there is no smear to compare."""
        headers = {"Content-Disposition": 'inline; filename="validation.pdf"'}
        return HttpResponse(print_validation(self.validation(), by=self.user), "application/pdf", headers=headers)


class ManualCounts(CohortEndpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(request=CountsFile, responses=CountsStored)
    def post(self, request: Request) -> Response:
        """Store a list of independent manual counts, all or none."""
        return Response({"smears": manual_counts.store(self.parsed(CountsFile)["file"], by=self.user)})
