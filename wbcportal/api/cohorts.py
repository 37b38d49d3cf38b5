from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from wbcportal.accounts.permissions import Act
from wbcportal.api import inputs
from wbcportal.api.access import FileEndpoint
from wbcportal.cohorts.export import export_csv
from wbcportal.cohorts.selection import select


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
