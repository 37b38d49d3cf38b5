"""Searches. They are POSTs so that what is typed stays out of URLs and logs."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import PatientOut, SmearOut
from wbcportal.smears import search
from wbcportal.smears.models import Smear


class Search(inputs.Strict):
    q = s.CharField(max_length=200, help_text="Case and accents do not matter.")
    limit = s.IntegerField(default=100, min_value=1, max_value=1000)


class Accession(inputs.Strict):
    accession = s.CharField(max_length=64)


class PatientLookup(Endpoint):
    @extend_schema(request=inputs.RecordNumber, responses=PatientOut)
    def post(self, request: Request) -> Response:
        """The patient with exactly this record number, or the record into which that was merged."""
        if not (patient := search.patient_numbered(self.parsed(inputs.RecordNumber)["mrn"])):
            raise NotFound("Nobody has this record number.")
        return Response(PatientOut(patient).data)


class PatientSearch(Endpoint):
    @extend_schema(request=Search, responses=PatientOut(many=True))
    def post(self, request: Request) -> Response:
        """The patients whose name and record number hold every word, by name."""
        asked = self.parsed(Search)
        found = search.find_patients(asked["q"]).order_by("family_name", "given_name", "pk")
        return Response(PatientOut(found[: asked["limit"]], many=True).data)


class SmearLookup(Endpoint):
    @extend_schema(request=Accession, responses=SmearOut)
    def post(self, request: Request) -> Response:
        """The smear with exactly this accession, unless it is void or retracted."""
        if not (smear := search.smear_numbered(self.parsed(Accession)["accession"])):
            raise NotFound("No smear has this accession.")
        return Response(SmearOut(smear).data)


class SmearSearch(Endpoint):
    @extend_schema(request=Search, responses=SmearOut(many=True))
    def post(self, request: Request) -> Response:
        """The smears whose accession or patient fits, newest first."""
        asked = self.parsed(Search)
        found = Smear.objects.filter(pk__in=search.find_smears(asked["q"], asked["limit"]))
        return Response(SmearOut(found.order_by("-pk"), many=True).data)
