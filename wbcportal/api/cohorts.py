from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.cohorts.export import export_csv
from wbcportal.cohorts.selection import select
from wbcportal.cohorts.statistics import describe


class Export(FileEndpoint):
    act = Act.COHORTS

    @extend_schema(parameters=[inputs.Period], responses={(200, "text/csv"): str})
    def get(self, request: Request) -> StreamingHttpResponse:
        """A de-identified row for each signed smear."""
        period = self.parsed(inputs.Period, request.query_params)
        return StreamingHttpResponse(
            export_csv(select(**period, by=self.user), period, by=self.user),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": 'attachment; filename="cohort.csv"'},
        )


class Statistics(Endpoint):
    act = Act.COHORTS

    @extend_schema(parameters=[inputs.Period], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The figures of the admin's dashboard. Small counts are not hidden, so this is not for publication."""
        return Response(describe(select(**self.parsed(inputs.Period, request.query_params), by=self.user)))
