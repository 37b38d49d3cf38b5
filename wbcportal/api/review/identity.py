"""Putting right whose smear or image it is, and who the patient is."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import LikenessOut, PatientOut, SmearOut
from wbcportal.review import identity, merging
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.duplicates import likely_duplicates
from wbcportal.smears.models import Patient, Smear


class Move(inputs.Reason):
    patient = s.PrimaryKeyRelatedField(queryset=Patient.objects.all(), pk_field=inputs.number())


class ImageMove(inputs.Reason):
    images = s.ListField(child=inputs.number(), min_length=1, max_length=MAX_IMAGES)
    to = s.PrimaryKeyRelatedField(
        queryset=Smear.objects.all(), pk_field=inputs.number(), help_text="An unsigned smear."
    )


class Correction(inputs.Reason, inputs.NewPatient):
    class Meta(inputs.NewPatient.Meta):
        fields = ["reason", *inputs.NewPatient.Meta.fields]
        extra_kwargs = {"mrn": {"required": False}, "family_name": {"required": False}}


class Merge(inputs.Reason):
    duplicate = s.PrimaryKeyRelatedField(queryset=Patient.objects.all(), pk_field=inputs.number())


class Parted(s.Serializer):
    to_check = s.ListField(child=s.IntegerField(), help_text="Smears that stay with the other record.")


class Moving(Endpoint):
    @extend_schema(request=Move, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Put a smear that has no report under another patient."""
        return Response(SmearOut(identity.move(self.smear(), **self.parsed(Move), by=self.user)).data)


class MovingImages(Endpoint):
    @extend_schema(request=ImageMove, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Move images, with people's labels, to another unsigned smear. Here they stay listed as excluded."""
        return Response(SmearOut(identity.move_images(self.smear(), **self.parsed(ImageMove), by=self.user)).data)


class Correcting(Endpoint):
    @extend_schema(request=Correction, responses=PatientOut)
    def post(self, request: Request, patient_id: int) -> Response:
        """Correct some of a patient's details. Open smears follow; signed reports never do."""
        patient, changes = get_object_or_404(Patient, pk=patient_id), self.parsed(Correction)
        reason = changes.pop("reason")
        return Response(PatientOut(identity.correct_patient(patient, changes, reason, by=self.user)).data)


class Duplicates(Endpoint):
    @extend_schema(request=inputs.NewPatient, responses=LikenessOut(many=True))
    def post(self, request: Request) -> Response:
        """The patients who may be this person under another record number. Nobody is registered."""
        return Response(LikenessOut(likely_duplicates([Patient(**self.parsed(inputs.NewPatient))])[0], many=True).data)


class Merging(Endpoint):
    @extend_schema(request=Merge, responses=PatientOut)
    def post(self, request: Request, patient_id: int) -> Response:
        """Merge a duplicate into this record, which takes over its smears. Signed reports stay as they are."""
        kept = get_object_or_404(Patient, pk=patient_id)
        return Response(PatientOut(merging.merge(kept, **self.parsed(Merge), by=self.user)).data)


class Unmerging(Endpoint):
    @extend_schema(request=inputs.Reason, responses=Parted)
    def post(self, request: Request, patient_id: int) -> Response:
        """Undo the merge of this record into another."""
        doubtful = merging.unmerge(
            get_object_or_404(Patient, pk=patient_id), **self.parsed(inputs.Reason), by=self.user
        )
        return Response({"to_check": [smear.pk for smear in doubtful]})
