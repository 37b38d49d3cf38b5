"""The LIS and its outbox, for admins. Nothing here names a patient."""

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.paging import Listing
from wbcportal.reports import outbox
from wbcportal.reports.models import Delivery, Progress, Receiver


@extend_schema_serializer(component_name="Lis")
class Lis(inputs.Strict, s.ModelSerializer):
    send_backlog = s.BooleanField(
        write_only=True, required=False, help_text="Also send the reports that were signed while no host was named."
    )

    class Meta:
        model = Receiver
        fields = [*Receiver.SETTINGS, "send_backlog"]


@extend_schema_serializer(component_name="Delivery")
class DeliveryOut(s.ModelSerializer):
    smear = s.IntegerField(source="report.smear_id")
    version = s.IntegerField(source="report.version")
    signed_at = s.DateTimeField(source="report.signed_at")
    control_id = s.CharField(help_text="MSH-10.")

    class Meta:
        model = Delivery
        fields = ["id", "smear", "version", "signed_at", "control_id", "state", "attempts", "tried_at", "problem"]


class DeliveryFilter(s.Serializer):
    state = s.ChoiceField(Progress.choices, required=False)
    smear = inputs.number(source="report__smear", required=False)


class Settings(Endpoint):
    act = Act.SETTINGS

    @extend_schema(responses=Lis)
    def get(self, request: Request) -> Response:
        """Where reports are sent."""
        return Response(Lis(Receiver.current()).data)

    @extend_schema(request=Lis, responses=Lis)
    def patch(self, request: Request) -> Response:
        """Name the receiver. A blank `host` stops the sending."""
        values = self.parsed(Lis)
        receiver = outbox.change_receiver(values, send_backlog=values.pop("send_backlog", False), by=self.user)
        return Response(Lis(receiver).data)


@extend_schema(description="Each signed version's delivery, newest first.")
class Outbox(Listing):
    act = Act.SETTINGS
    serializer_class = DeliveryOut
    queryset = outbox.deliveries()
    filters = DeliveryFilter


class Deliveries(Endpoint, GenericAPIView):
    act = Act.SETTINGS
    serializer_class = DeliveryOut
    queryset = outbox.deliveries()
    lookup_url_kwarg = "delivery_id"


class SendNow(Deliveries):
    @extend_schema(request=None)
    def post(self, request: Request, delivery_id: int) -> Response:
        """Try at once, or send once more."""
        outbox.send_now(self.get_object().pk, by=self.user)
        return Response(DeliveryOut(self.get_object()).data)


class GiveUp(Deliveries):
    @extend_schema(request=inputs.Reason)
    def post(self, request: Request, delivery_id: int) -> Response:
        """Stop trying. Later reports go on."""
        outbox.give_up(self.get_object().pk, **self.parsed(inputs.Reason), by=self.user)
        return Response(DeliveryOut(self.get_object()).data)
