"""Results that have to be phoned."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.paging import Listing
from wbcportal.review import phoning
from wbcportal.smears.models import Attempt, Call, Smear, Topic


def _call_ids(help_text: str) -> s.ListField:
    return s.ListField(child=inputs.number(), required=False, allow_empty=False, max_length=100, help_text=help_text)


class Seen(inputs.Strict):
    calls = _call_ids("By default, all of the smear's.")


class NewAttempt(inputs.Strict):
    id = s.UUIDField(required=False, help_text="Chosen by the client. Sending the same one again adds nothing.")
    recipient = s.CharField(max_length=200, help_text="Whom you phoned, or tried to.")
    reached = s.BooleanField()
    read_back = s.BooleanField(default=False, help_text="They repeated the patient and the result. This closes it.")
    at = s.DateTimeField(required=False, help_text="By default, now.")
    note = s.CharField(max_length=1000, required=False, allow_blank=True)
    calls = _call_ids("By default, all that are open for the smear's patient.")


@extend_schema_serializer(component_name="Attempt")
class AttemptOut(s.ModelSerializer):
    class Meta:
        model = Attempt
        fields = ["id", "at", "caller", "recipient", "reached", "read_back", "about", "note"]


@extend_schema_serializer(component_name="Call")
class CallOut(s.ModelSerializer):
    attempts = AttemptOut(many=True)

    class Meta:
        model = Call
        fields = [
            *("id", "smear", "patient", "topic", "about", "opened_at", "acknowledged_by"),
            *("closed_at", "closure", "note", "attempts"),
        ]


def calls_of(smear: Smear) -> QuerySet[Call]:
    return smear.calls.prefetch_related("attempts").order_by("pk")


def _answer(smear: Smear) -> Response:
    return Response(CallOut(calls_of(smear), many=True).data)


class CallFilter(s.Serializer):
    topic = s.ChoiceField(Topic.choices, required=False)
    patient = inputs.StandingId(required=False)


@extend_schema(description="The open calls of all smears, oldest first.")
class OpenCalls(Listing):
    filters = CallFilter
    serializer_class = CallOut
    queryset = Call.objects.open().prefetch_related("attempts").order_by("pk")


class SmearCalls(Endpoint):
    @extend_schema(responses=CallOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """The smear's calls, one a finding, open and closed."""
        return _answer(self.smear())


class Acknowledging(Endpoint):
    act = Act.PHONE

    @extend_schema(request=Seen, responses=CallOut(many=True))
    def post(self, request: Request, smear_id: int) -> Response:
        """End the alert on everyone's pages. The calls stay open."""
        smear = self.smear()
        phoning.acknowledge(smear, **self.parsed(Seen), by=self.user)
        return _answer(smear)


class Attempts(Endpoint):
    act = Act.PHONE

    @extend_schema(request=NewAttempt, responses={201: AttemptOut})
    def post(self, request: Request, smear_id: int) -> Response:
        """Record a telephone call, also one that failed. It does not change the smear's revision."""
        attempt = phoning.record_attempt(self.smear(), **self.parsed(NewAttempt), by=self.user)
        return Response(AttemptOut(attempt).data, status=201)


class Closing(Endpoint):
    act = Act.PHONE

    @extend_schema(request=inputs.Reason, responses=CallOut(many=True))
    def post(self, request: Request, smear_id: int, call_id: int) -> Response:
        """Close a call whose finding no longer holds. A pathologist may also give one up after an attempt."""
        smear = self.smear()
        phoning.close(get_object_or_404(smear.calls, pk=call_id), **self.parsed(inputs.Reason), by=self.user)
        return _answer(smear)
