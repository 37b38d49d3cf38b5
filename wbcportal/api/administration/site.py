"""The site's settings."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.flags import Rules
from wbcportal.accounts.permissions import Act
from wbcportal.api.access import Endpoint
from wbcportal.api.inputs import Strict
from wbcportal.api.outputs import MicroscopeOut
from wbcportal.lab import actions
from wbcportal.lab.intervals import RESULTS
from wbcportal.lab.models import Microscope, Site
from wbcportal.lab.spelling import OLDEST
from wbcportal.lab.thresholds import THRESHOLDS
from wbcportal.smears.reassessing import change_settings, decide_thresholds


class ReferenceInterval(Strict):
    result = s.ChoiceField(list(RESULTS))
    low = s.FloatField(min_value=0, max_value=actions.LARGEST_LIMIT, help_text="×10⁹/L")
    high = s.FloatField(min_value=0, max_value=actions.LARGEST_LIMIT, help_text="×10⁹/L")
    from_months = s.IntegerField(min_value=0, max_value=OLDEST)
    until_months = s.IntegerField(min_value=1, max_value=OLDEST, allow_null=True, default=None)
    sex = s.ChoiceField(["F", "M"], allow_blank=True, default="")


class SiteSettings(Strict, s.ModelSerializer):
    intervals = s.ListField(child=ReferenceInterval(), required=False, max_length=1000)
    phrases = s.ListField(
        child=s.RegexField(r"^[^\r\n]*$", max_length=actions.LONGEST_PHRASE),
        required=False,
        max_length=actions.MOST_PHRASES,
    )

    class Meta:
        model = Site
        fields = Site.settable()


class ThresholdValues(Strict):
    def get_fields(self) -> dict[str, Any]:
        kinds: dict[bool, Any] = {True: s.IntegerField, False: s.FloatField}
        return {
            name: kinds[rule.whole](
                min_value=rule.least, max_value=rule.most, required=False, help_text=f"{rule.title} … {rule.unit}"
            )
            for name, rule in THRESHOLDS.items()
        }


class NewProposal(Strict):
    thresholds = ThresholdValues(help_text="Those left out stay as they are.")
    reason = s.CharField(max_length=1000)


class Proposal(NewProposal):
    id = s.CharField()
    by = s.CharField()
    at = s.DateTimeField()


@extend_schema_serializer(component_name="Thresholds")
class ThresholdsOut(s.Serializer):
    in_force = ThresholdValues()
    proposal = Proposal(allow_null=True)


class ProposalDecision(Strict):
    proposal = s.CharField(help_text="The id of the proposal that you saw.")
    approve = s.BooleanField()
    reason = s.CharField(max_length=1000, required=False, allow_blank=True)


class NewMicroscope(Strict, s.ModelSerializer):
    class Meta:
        model = Microscope
        fields = ["name", "microns_per_pixel"]


class Settings(Endpoint):
    act = Act.SETTINGS

    @extend_schema(responses=SiteSettings)
    def get(self, request: Request) -> Response:
        """The laboratory's settings, intervals (ages in months) and phrases."""
        return Response(SiteSettings(Site.current()).data)

    @extend_schema(request=SiteSettings, responses=SiteSettings)
    def patch(self, request: Request) -> Response:
        """A list replaces the whole list. Open smears follow within moments; signed reports never do."""
        change_settings(self.parsed(SiteSettings), by=self.user)
        return self.get(request)


def _thresholds() -> Response:
    site = Site.current()
    proposal = site.proposal and site.proposal | {"thresholds": asdict(Rules(**site.proposal["thresholds"]))}
    return Response(ThresholdsOut({"in_force": asdict(site.rules), "proposal": proposal}).data)


class Thresholds(Endpoint):
    act = Act.THRESHOLDS

    @extend_schema(responses=ThresholdsOut)
    def get(self, request: Request) -> Response:
        """The thresholds in force, and any proposal."""
        return _thresholds()


class Proposing(Endpoint):
    act = Act.SETTINGS

    @extend_schema(request=NewProposal, responses=ThresholdsOut)
    def post(self, request: Request) -> Response:
        """Propose thresholds, in place of any earlier proposal. They wait for a pathologist's approval."""
        values = self.parsed(NewProposal)
        actions.propose_thresholds(values["thresholds"], values["reason"], by=self.user)
        return _thresholds()


class Deciding(Endpoint):
    act = Act.THRESHOLDS

    @extend_schema(request=ProposalDecision, responses=ThresholdsOut)
    def post(self, request: Request) -> Response:
        """A pathologist approves or rejects the proposal. An admin can only withdraw it."""
        decide_thresholds(**self.parsed(ProposalDecision), by=self.user)
        return _thresholds()


class Microscopes(Endpoint):
    act = Act.SETTINGS

    @extend_schema(responses=MicroscopeOut(many=True))
    def get(self, request: Request) -> Response:
        """Every calibrated profile, retired or not."""
        return Response(MicroscopeOut(Microscope.objects.order_by("pk"), many=True).data)

    @extend_schema(request=NewMicroscope, responses={201: MicroscopeOut})
    def post(self, request: Request) -> Response:
        """Add a calibrated profile."""
        microscope = actions.add_microscope(**self.parsed(NewMicroscope), by=self.user)
        return Response(MicroscopeOut(microscope).data, status=201)


class Retiring(Endpoint):
    act = Act.SETTINGS

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, microscope_id: int) -> Response:
        """Smears that were analysed with it keep it."""
        actions.retire_microscope(get_object_or_404(Microscope, pk=microscope_id), by=self.user)
        return Response(status=204)
