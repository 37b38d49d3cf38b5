"""Patients and smears."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.flags import Aml
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import EventOut, LikenessOut, MicroscopeOut, PatientOut, SmearOut
from wbcportal.api.paging import Listing, Part, part
from wbcportal.audit.models import Event
from wbcportal.lab.models import Microscope
from wbcportal.smears import registration
from wbcportal.smears.duplicates import likely_duplicates
from wbcportal.smears.models import Patient, Priority, Smear, Status
from wbcportal.smears.worklist import MOST_URGENT, open_views


@extend_schema_serializer(component_name="RegisteredPatient")
class Registered(PatientOut):
    likely_duplicates = s.SerializerMethodField(help_text="Others who may be the same person. See `merge/`.")

    class Meta(PatientOut.Meta):
        fields = [*PatientOut.Meta.fields, "likely_duplicates"]

    @extend_schema_field(LikenessOut(many=True))
    def get_likely_duplicates(self, patient: Patient) -> object:
        return LikenessOut(likely_duplicates([patient])[0], many=True).data


class Patients(Endpoint):
    @extend_schema(request=inputs.NewPatient, responses={201: Registered})
    def post(self, request: Request) -> Response:
        """Register a patient."""
        patient = registration.register_patient(**self.parsed(inputs.NewPatient), by=self.user)
        return Response(Registered(patient).data, status=201)


class OnePatient(Endpoint):
    @extend_schema(responses=PatientOut)
    def get(self, request: Request, patient_id: int) -> Response:
        """A patient."""
        return Response(PatientOut(get_object_or_404(Patient, pk=patient_id)).data)


class SmearFilter(s.Serializer):
    status = s.ChoiceField(Status.choices, required=False)
    patient = inputs.StandingId(required=False)
    priority = s.ChoiceField(Priority.choices, required=False)
    aml = s.ChoiceField([str(flag) for flag in Aml], required=False)
    apl = s.BooleanField(required=False)
    referred = s.BooleanField(required=False)
    since = s.DateField(source="collected_at__date__gte", required=False, help_text="The first day of collection.")
    until = s.DateField(source="collected_at__date__lte", required=False, help_text="The last day of collection.")
    view = s.ChoiceField(
        ["open", "upload", "analysing", "failed", "review", "referred", "calls"],
        required=False,
        help_text="A tab of your worklist, with the most urgent first.",
    )


@extend_schema(methods=["GET"], description="List smears, newest first.")
class Smears(Listing):
    serializer_class = SmearOut
    queryset = Smear.objects.order_by("-pk")
    filters = SmearFilter

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        asked = self.asked(SmearFilter)
        if view := asked.pop("view", None):
            queryset = queryset.filter(open_views(self.user)[view][1]).order_by(*MOST_URGENT, "pk")
        return queryset.filter(**asked)

    @extend_schema(request=inputs.NewSmear, responses={201: SmearOut})
    def post(self, request: Request) -> Response:
        """Register a smear."""
        smear = registration.register_smear(**self.parsed(inputs.NewSmear), by=self.user)
        return Response(SmearOut(smear).data, status=201)


class OneSmear(Endpoint):
    @extend_schema(responses=SmearOut)
    def get(self, request: Request, smear_id: int) -> Response:
        """A smear's status, differential and flags."""
        return Response(SmearOut(self.viewed_smear()).data)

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


class HistoryFilter(Part):
    action = s.CharField(required=False, help_text="Such as `cell.relabelled`.")


class History(Endpoint):
    @extend_schema(parameters=[HistoryFilter], responses=EventOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """The smear's audit trail, oldest first."""
        smear = self.viewed_smear()
        events = EventOut(Event.objects.filter(smear=smear.pk).order_by("pk"), many=True)
        return Response(part(events.data, **self.asked(HistoryFilter)))
