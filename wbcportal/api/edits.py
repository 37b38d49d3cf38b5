"""A reviewer's edits. Each answers with the smear, or 409 if someone else changed the same thing first."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.labels import Label
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import ObservationOut, SmearOut
from wbcportal.audit import trail
from wbcportal.review import edits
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


class Observations(Endpoint):
    @extend_schema(responses=ObservationOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """The comments, grades, smudge choice and manual count."""
        smear = self.smear()
        trail.record_view(self.user, smear.pk)
        return Response(ObservationOut(smear.observations.order_by("pk"), many=True).data)

    @extend_schema(request=inputs.Observing, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Set one of them, or with null withdraw it."""
        return Response(SmearOut(edits.observe(self.smear(), **self.parsed(inputs.Observing), by=self.user)).data)
