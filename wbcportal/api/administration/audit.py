"""The whole audit trail."""

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request

from wbcportal.accounts.permissions import Act
from wbcportal.api.access import FileEndpoint
from wbcportal.api.outputs import EventOut
from wbcportal.api.paging import Listing
from wbcportal.audit.models import Event
from wbcportal.inspection.selection import KINDS, export_csv, select


class EventFilter(s.Serializer):
    actor = s.CharField(required=False, allow_blank=True, max_length=150)
    kind = s.ChoiceField(list(KINDS), required=False)
    smear = s.IntegerField(required=False, min_value=1, max_value=2**62)
    patient = s.IntegerField(required=False, min_value=1, max_value=2**62)
    since = s.DateField(required=False)
    until = s.DateField(required=False)


class Events(Listing):
    """The audit trail, newest first."""

    act = Act.AUDIT
    serializer_class = EventOut
    queryset = Event.objects.none()
    filters = EventFilter

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        return select(**self.asked(EventFilter), by=self.user)


class Export(FileEndpoint):
    act = Act.AUDIT

    @extend_schema(parameters=[EventFilter], responses={(200, "text/csv"): str})
    def get(self, request: Request) -> StreamingHttpResponse:
        """The audit trail, oldest first. It names patients."""
        return StreamingHttpResponse(
            export_csv(self.asked(EventFilter), by=self.user),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": 'attachment; filename="audit-trail.csv"'},
        )
