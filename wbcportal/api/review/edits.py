"""A reviewer's edits. Each is refused with 409 if someone else changed the same thing first."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.labels import Label
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import ObservationOut, SmearOut
from wbcportal.review import edits
from wbcportal.review.adding import add_cell
from wbcportal.smears.models import Mark


class Labels(Endpoint):
    @extend_schema(request=inputs.Relabelling, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Relabel cells; null gives them the machine's label again. 409 if one has changed since `version`."""
        values = self.parsed(inputs.Relabelling)
        label = Label(values["label"]) if values["label"] else None
        smear = edits.relabel(self.smear(), values["cells"], label, edit=values["edit"], by=self.user)
        return Response(SmearOut(smear).data)


class Marks(Endpoint):
    @extend_schema(request=inputs.Marking, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Give cells an attribute, or choose them for the report. Auer rods raise `apl`."""
        values = self.parsed(inputs.Marking)
        mark = Mark(values["mark"])
        smear = edits.set_mark(self.smear(), values["cells"], mark, values["on"], edit=values["edit"], by=self.user)
        return Response(SmearOut(smear).data)


class AdditionOut(s.Serializer):
    cell = s.IntegerField()
    revision = s.IntegerField(help_text="The smear's.")


class Addition(Endpoint):
    @extend_schema(request=inputs.Pointing, responses={201: AdditionOut})
    def post(self, request: Request, smear_id: int, image_id: int) -> Response:
        """Add a missed cell: the engine outlines and names what lies at the pixel. 409 if it is counted already."""
        image = get_object_or_404(self.smear().images, pk=image_id)
        smear, cell = add_cell(image, **self.parsed(inputs.Pointing), by=self.user)
        return Response({"cell": cell, "revision": smear.revision}, status=201)


class Observations(Endpoint):
    @extend_schema(responses=ObservationOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """The comments, grades, smudge choice and manual count."""
        return Response(ObservationOut(self.viewed_smear().observations.order_by("pk"), many=True).data)

    @extend_schema(request=inputs.Observing, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Set one of them, or with null withdraw it."""
        return Response(SmearOut(edits.observe(self.smear(), **self.parsed(inputs.Observing), by=self.user)).data)
