"""Searches. They are POSTs so that what is typed stays out of URLs and logs."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import PatientOut, SmearOut
from wbcportal.smears import search
from wbcportal.smears.models import Patient, Smear


class Search(inputs.Strict):
    q = s.CharField(max_length=200, help_text="Case and accents do not matter.")
    limit = s.IntegerField(default=100, min_value=1, max_value=1000)


class PatientLookup(Endpoint):
    @extend_schema(request=inputs.RecordNumber, responses=PatientOut)
    def post(self, request: Request) -> Response:
        """The patient with exactly this record number."""
        mrn = self.parsed(inputs.RecordNumber)["mrn"]
        return Response(PatientOut(get_object_or_404(Patient, mrn_key=search.key(mrn))).data)


class PatientSearch(Endpoint):
    @extend_schema(request=Search, responses=PatientOut(many=True))
    def post(self, request: Request) -> Response:
        """The patients whose name and record number hold every word, by name."""
        asked = self.parsed(Search)
        found = search.find_patients(asked["q"]).order_by("family_name", "given_name", "pk")
        return Response(PatientOut(found[: asked["limit"]], many=True).data)


class SmearSearch(Endpoint):
    @extend_schema(request=Search, responses=SmearOut(many=True))
    def post(self, request: Request) -> Response:
        """The smears whose accession or patient fits, newest first."""
        asked = self.parsed(Search)
        found = Smear.objects.filter(pk__in=search.find_smears(asked["q"], asked["limit"]))
        return Response(SmearOut(found.order_by("-pk"), many=True).data)
