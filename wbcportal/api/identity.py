"""Moving a smear, and correcting a patient."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import PatientOut, SmearOut
from wbcportal.review import identity
from wbcportal.smears.models import Patient


class Move(inputs.Reason):
    patient = s.PrimaryKeyRelatedField(queryset=Patient.objects.all(), pk_field=inputs._id())


class Correction(inputs.Reason, inputs.NewPatient):
    class Meta(inputs.NewPatient.Meta):
        fields = ["reason", *inputs.NewPatient.Meta.fields]
        extra_kwargs = {"mrn": {"required": False}, "family_name": {"required": False}}


class Moving(Endpoint):
    @extend_schema(request=Move, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Put a smear that has no report under another patient."""
        return Response(SmearOut(identity.move(self.smear(), **self.parsed(Move), by=self.user)).data)


class Correcting(Endpoint):
    @extend_schema(request=Correction, responses=PatientOut)
    def post(self, request: Request, patient_id: int) -> Response:
        """Correct some of a patient's details. Open smears follow; signed reports never do."""
        patient, changes = get_object_or_404(Patient, pk=patient_id), self.parsed(Correction)
        reason = changes.pop("reason")
        return Response(PatientOut(identity.correct_patient(patient, changes, reason, by=self.user)).data)
