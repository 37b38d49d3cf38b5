"""Site models."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.api.inputs import Reason
from wbcportal.jobs.models import State
from wbcportal.lab.models import SiteModel
from wbcportal.lab.site_models import shipped_network
from wbcportal.quality import site_models

LISTED = 100


class Share(s.Serializer):
    value = s.FloatField()
    low = s.FloatField(help_text="Of the 95% interval.")
    high = s.FloatField()
    count = s.IntegerField()
    n = s.IntegerField()


class OnSite(s.Serializer):
    agreement = Share(allow_null=True)
    checked = Share(allow_null=True)
    classes = s.DictField(child=Share())
    blast_precision = Share(allow_null=True)
    normal_flagged = Share(allow_null=True)
    blasts_unflagged = Share(allow_null=True)


class OnReference(s.Serializer):
    accuracy = s.FloatField()
    blast_recall = s.FloatField()
    normal_flagged = s.FloatField()
    blasts_unflagged = s.FloatField()


class Evidence(s.Serializer):
    cells = s.IntegerField()
    checked = s.IntegerField(help_text="Cells whose label was changed, or confirmed one by one.")
    smears = s.IntegerField()
    patients = s.IntegerField()
    site = s.DictField(child=OnSite(), help_text="By `network` and `candidate`.")
    newcomers = s.DictField(child=OnSite(), help_text="Also by `in_use`, on any patients that it did not learn from.")
    reference = s.DictField(child=OnReference(), help_text="By the same.")
    cautions = s.ListField(child=s.CharField())


class SiteModelOut(s.ModelSerializer):
    evidence = Evidence(allow_null=True)
    failed = s.SerializerMethodField(help_text="The worker gave up. Ask for a fit again.")
    outdated = s.SerializerMethodField(help_text="Another network is installed now, so it is not applied.")

    class Meta:
        model = SiteModel
        fields = read_only_fields = (
            *("id", "standing", "version", "network", "progress", "failed", "outdated", "problem", "evidence"),
            *("asked_by", "asked_at", "decided_by", "decided_at", "reason"),
        )

    def get_failed(self, model: SiteModel) -> bool:
        return model.job == State.FAILED  # type: ignore[attr-defined]

    def get_outdated(self, model: SiteModel) -> bool:
        return model.network != shipped_network()


class SiteModelEndpoint(Endpoint):
    act = Act.SITE_MODELS

    def one(self, pk: int, status: int = 200) -> Response:
        return Response(SiteModelOut(get_object_or_404(site_models.site_models(by=self.user), pk=pk)).data, status)


class SiteModels(SiteModelEndpoint):
    @extend_schema(operation_id="site_models_list", responses=SiteModelOut(many=True))
    def get(self, request: Request) -> Response:
        """The latest hundred, the newest first."""
        return Response(SiteModelOut(site_models.site_models(by=self.user)[:LISTED], many=True).data)

    @extend_schema(request=None, responses={202: SiteModelOut})
    def post(self, request: Request) -> Response:
        """Have a worker fit one, in place of any that waits for approval. Poll it while it is `fitting`."""
        return self.one(site_models.ask_for_fit(by=self.user).pk, 202)


class OneSiteModel(SiteModelEndpoint):
    @extend_schema(responses=SiteModelOut)
    def get(self, request: Request, model_id: int) -> Response:
        """A site model, with its evidence."""
        return self.one(model_id)


class Approving(SiteModelEndpoint):
    act = Act.APPROVE

    @extend_schema(request=Reason, responses=SiteModelOut)
    def post(self, request: Request, model_id: int) -> Response:
        """Use a `waiting` one for every analysis from now on. Open smears keep their results."""
        site_models.approve(model_id, **self.parsed(Reason), by=self.user)
        return self.one(model_id)


class Rejecting(SiteModelEndpoint):
    act = Act.APPROVE

    @extend_schema(request=Reason, responses=SiteModelOut)
    def post(self, request: Request, model_id: int) -> Response:
        """Turn down a `waiting` one."""
        site_models.reject(model_id, **self.parsed(Reason), by=self.user)
        return self.one(model_id)


class RollingBack(SiteModelEndpoint):
    act = Act.APPROVE

    @extend_schema(request=Reason, responses=SiteModelOut)
    def post(self, request: Request, model_id: int) -> Response:
        """Go back to what the one `in_use` replaced. Its open smears are analysed again."""
        site_models.roll_back(model_id, **self.parsed(Reason), by=self.user)
        return self.one(model_id)


class SiteModelFile(SiteModelEndpoint, FileEndpoint):
    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, model_id: int) -> HttpResponse:
        """For `--method` of `analyze` and `evaluate`."""
        model = site_models.download(model_id, by=self.user)
        headers = {"Content-Disposition": content_disposition_header(True, f"{model.version}.npz")}
        return HttpResponse(bytes(model.file), "application/octet-stream", headers=headers)
