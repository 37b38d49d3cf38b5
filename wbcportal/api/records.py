"""Patients and smears."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import EventOut, MicroscopeOut, PatientOut, SmearOut
from wbcportal.audit import trail
from wbcportal.audit.models import Event
from wbcportal.lab.models import Microscope
from wbcportal.smears import registration, search
from wbcportal.smears.models import Patient, Smear


class Patients(Endpoint):
    @extend_schema(request=inputs.NewPatient, responses={201: PatientOut})
    def post(self, request: Request) -> Response:
        """Register a patient."""
        patient = registration.register_patient(**self.parsed(inputs.NewPatient), by=self.user)
        return Response(PatientOut(patient).data, status=201)


class PatientLookup(Endpoint):
    @extend_schema(request=inputs.RecordNumber, responses=PatientOut)
    def post(self, request: Request) -> Response:
        """Find a patient by record number. It is a POST so that the number stays out of URLs and logs."""
        mrn = self.parsed(inputs.RecordNumber)["mrn"]
        return Response(PatientOut(get_object_or_404(Patient, mrn_key=search.key(mrn))).data)


class OnePatient(Endpoint):
    @extend_schema(responses=PatientOut)
    def get(self, request: Request, patient_id: int) -> Response:
        return Response(PatientOut(get_object_or_404(Patient, pk=patient_id)).data)


@extend_schema(methods=["GET"], parameters=[inputs.SmearFilter], description="List smears, newest first.")
class Smears(Endpoint, ListAPIView):
    serializer_class = SmearOut
    queryset = Smear.objects.order_by("-pk")

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        return queryset.filter(**self.parsed(inputs.SmearFilter, self.request.query_params))

    @extend_schema(request=inputs.NewSmear, responses={201: SmearOut})
    def post(self, request: Request) -> Response:
        """Register a smear."""
        smear = registration.register_smear(**self.parsed(inputs.NewSmear), by=self.user)
        return Response(SmearOut(smear).data, status=201)


class OneSmear(Endpoint):
    @extend_schema(responses=SmearOut)
    def get(self, request: Request, smear_id: int) -> Response:
        """A smear's status, differential and flags."""
        smear = self.smear()
        trail.record_view(self.user, smear.pk)
        return Response(SmearOut(smear).data)

    @extend_schema(request=inputs.Order, responses=SmearOut)
    def patch(self, request: Request, smear_id: int) -> Response:
        """Correct the order. Another layout starts another analysis, which keeps people's labels."""
        smear = registration.change_order(self.smear(), self.parsed(inputs.Order), by=self.user)
        return Response(SmearOut(smear).data)


class Microscopes(Endpoint):
    @extend_schema(responses=MicroscopeOut(many=True))
    def get(self, request: Request) -> Response:
        """The calibrated profiles that a smear can name."""
        return Response(MicroscopeOut(Microscope.in_use(), many=True).data)


class History(Endpoint):
    @extend_schema(responses=EventOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """The smear's audit trail, oldest first."""
        return Response(EventOut(Event.objects.filter(smear=self.smear().pk).order_by("pk"), many=True).data)
