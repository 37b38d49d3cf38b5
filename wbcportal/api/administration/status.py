"""How the portal is doing."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api.access import Endpoint
from wbcportal.inspection.status import status


class JobCounts(s.Serializer):
    kind = s.CharField()
    waiting = s.IntegerField()
    running = s.IntegerField()
    since = s.DateTimeField(allow_null=True, help_text="Of the longest wait.")


class FailedJob(s.Serializer):
    kind = s.CharField()
    subject = s.IntegerField(help_text="For an analysis, the smear's id.")
    error = s.CharField(allow_blank=True)
    at = s.DateTimeField(source="due_at")


class Disk(s.Serializer):
    free_bytes = s.IntegerField()
    total_bytes = s.IntegerField()


class LastBackup(s.Serializer):
    made_at = s.DateTimeField(allow_null=True)
    folder = s.CharField(allow_blank=True)
    free_bytes = s.IntegerField(allow_null=True, help_text="On that folder's disk, at the time.")
    missing_files = s.IntegerField()
    nightly_folder = s.CharField(allow_blank=True)
    overdue = s.BooleanField()
    failure = s.CharField(allow_blank=True, help_text="Why a later attempt failed.")


class PortalStatus(s.Serializer):
    problems = s.ListField(child=s.CharField(), help_text="Empty while all is well.")
    release = s.CharField()
    database = s.CharField()
    store = s.CharField()
    workers = s.IntegerField()
    queue = JobCounts(many=True)
    failed = s.IntegerField()
    failures = FailedJob(many=True, help_text="The latest.")
    disk = Disk(help_text="Of the web server's data folder.")
    backup = LastBackup()


class Status(Endpoint):
    act = Act.SETTINGS

    @extend_schema(responses=PortalStatus)
    def get(self, request: Request) -> Response:
        """Workers, the queue, failed jobs, the disk and the last backup."""
        return Response(PortalStatus(status(by=self.user)).data)
