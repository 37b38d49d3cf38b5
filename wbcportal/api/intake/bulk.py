"""Bulk uploads, and the files that are held."""

from typing import Any

from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.api import inputs
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.api.intake.images import JPEG, KEEP
from wbcportal.api.outputs import PatientOut
from wbcportal.api.paging import Listing
from wbcportal.intake import batches, held
from wbcportal.intake.models import LONGEST_PATH, Arrival, Batch, Fate
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.models import Smear


def _path(**options: Any) -> s.CharField:
    return s.CharField(max_length=LONGEST_PATH, trim_whitespace=False, **options)


class BulkPaths(inputs.Strict):
    paths = s.ListField(child=_path(), max_length=2 * batches.MOST_FILES, help_text="Such as `H26-0001/a.jpg`.")


class BulkArchive(inputs.Strict):
    file = s.FileField(help_text="A ZIP with a folder for each accession.")


class BulkConfirmation(inputs.Strict):
    hold = s.ListField(child=_path(), default=list, help_text="The names of matched folders to hold instead.")


class BulkFile(inputs.Strict):
    path = _path()
    file = s.FileField(allow_empty_file=True)


class HeldChoice(inputs.Strict):
    files = s.ListField(child=inputs.number(), min_length=1, max_length=MAX_IMAGES)


class HeldFiling(HeldChoice):
    smear = s.PrimaryKeyRelatedField(queryset=Smear.objects.all(), pk_field=inputs.number())
    patient = inputs.number(help_text="The smear's patient, as you have checked it.")
    reason = s.CharField(max_length=inputs.LONGEST_TEXT, default="", help_text="For an image that another patient has.")


class HeldDiscarding(HeldChoice, inputs.Reason):
    pass


@extend_schema_serializer(component_name="Arrival")
class ArrivalOut(s.ModelSerializer):
    class Meta:
        model = Arrival
        fields = ["id", "path", "folder", "smear", "fate", "reason", "size", "by", "at"]


class MatchedSmear(s.ModelSerializer):
    class Meta:
        model = Smear
        fields = ["id", "accession", "collected_at", "priority", "status"]


class BulkFolder(s.Serializer):
    name = s.CharField(allow_blank=True, help_text="Empty for the files that lie loose.")
    smear = MatchedSmear(allow_null=True)
    patient = PatientOut(allow_null=True)
    held_for = s.CharField(allow_blank=True, help_text="Why its files are held, if they are.")
    fates = s.DictField(child=s.IntegerField(), help_text="How many of its files have each fate.")


class BulkUpload(s.ModelSerializer):
    folders = s.SerializerMethodField()
    expected = s.SerializerMethodField(help_text="The paths that are still to be sent.")
    troubles = s.SerializerMethodField(help_text="The files of matched folders that were refused or held.")

    class Meta:
        model = Batch
        fields = ["id", "confirmed", "folders", "expected", "troubles"]

    @extend_schema_field(BulkFolder(many=True))
    def get_folders(self, batch: Batch) -> Any:
        return BulkFolder(batches.folders(batch), many=True).data

    def get_expected(self, batch: Batch) -> list[str]:
        unsent = batch.arrivals.filter(fate=Fate.EXPECTED, member=None)
        return list(unsent.order_by("pk").values_list("path", flat=True))

    @extend_schema_field(ArrivalOut(many=True))
    def get_troubles(self, batch: Batch) -> Any:
        troubled = Q(fate=Fate.REFUSED) | Q(fate=Fate.HELD, upload__isnull=False)
        return ArrivalOut(batch.arrivals.filter(troubled).order_by("pk"), many=True).data


class BulkEndpoint(Endpoint):
    def batch(self) -> Batch:
        return get_object_or_404(Batch, pk=self.kwargs["batch_id"], by=self.user)


class Beginning(Endpoint):
    @extend_schema(request=BulkPaths, responses={201: BulkUpload})
    def post(self, request: Request) -> Response:
        """Match a folder's files to the orders, by their paths. Nothing is filed until you confirm."""
        return Response(BulkUpload(batches.begin(**self.parsed(BulkPaths), by=self.user)).data, status=201)


class BeginningWithArchive(Endpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(request=BulkArchive, responses={201: BulkUpload})
    def post(self, request: Request) -> Response:
        """Match a ZIP's files to the orders. Once you confirm, a worker files them."""
        return Response(BulkUpload(batches.begin_with_archive(**self.parsed(BulkArchive), by=self.user)).data, 201)


class OneBulkUpload(BulkEndpoint):
    @extend_schema(responses=BulkUpload)
    def get(self, request: Request, batch_id: int) -> Response:
        """One of your own. It is finished when no file's fate is `expected` or `queued`."""
        return Response(BulkUpload(self.batch()).data)


class Confirming(BulkEndpoint):
    @extend_schema(request=BulkConfirmation, responses=BulkUpload)
    def post(self, request: Request, batch_id: int) -> Response:
        """Confirm the matches. Each smear then waits for all of its files."""
        return Response(BulkUpload(batches.confirm(self.batch(), **self.parsed(BulkConfirmation), by=self.user)).data)


class Sending(BulkEndpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(request=BulkFile, responses=ArrivalOut)
    def post(self, request: Request, batch_id: int) -> Response:
        """Send one of the `expected` files, and learn its `fate`. Sending it again changes nothing."""
        return Response(ArrivalOut(batches.send(self.batch(), **self.parsed(BulkFile), by=self.user)).data)


class HeldFilter(s.Serializer):
    smear = inputs.number(required=False, help_text="The one whose folder they were in.")


@extend_schema(description="The files that wait for a person, oldest first.")
class HeldFiles(Listing):
    serializer_class = ArrivalOut
    queryset = held.waiting()
    filters = HeldFilter


class HeldPicture(FileEndpoint):
    @extend_schema(responses=JPEG)
    def get(self, request: Request, file_id: int) -> HttpResponse:
        """A small picture of a held file. 404 if it has none."""
        if not (jpeg := held.picture(get_object_or_404(held.waiting(), pk=file_id))):
            raise Http404("This file has no picture.")
        return HttpResponse(jpeg, content_type="image/jpeg", headers=KEEP)


class Filing(Endpoint):
    @extend_schema(request=HeldFiling, responses={202: BulkUpload})
    def post(self, request: Request) -> Response:
        """File held files to a smear. They become a bulk upload, which a worker finishes."""
        return Response(BulkUpload(held.file_to(**self.parsed(HeldFiling), by=self.user)).data, status=202)


class Discarding(Endpoint):
    @extend_schema(request=HeldDiscarding, responses={204: None})
    def post(self, request: Request) -> Response:
        """Take held files off the list."""
        held.discard(**self.parsed(HeldDiscarding), by=self.user)
        return Response(status=204)
