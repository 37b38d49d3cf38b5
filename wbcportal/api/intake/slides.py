"""Whole slides: sending one in parts, looking at it, and having more of it read."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.exceptions import ValidationError
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.imaging.rendering import to_jpeg
from analysis.imaging.slides.scan import opened
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.api.intake.images import JPEG, KEEP, FileReceiptOut, answer
from wbcportal.api.outputs import SmearOut
from wbcportal.smears import slides, transfers
from wbcportal.smears.models import Image, Kind
from wbcportal.smears.slide_files import local_path

PATIENCE = 2.0  # seconds for which a request waits for a slide from the store


class FilePart(inputs.Strict):
    part = s.FileField(help_text=f"At most {transfers.PART_BYTES // 2**20} MB.")
    offset = s.IntegerField(min_value=0, help_text="Where in the file it starts.")
    size = s.IntegerField(min_value=1, help_text="Of the whole file, in bytes.")


class Received(s.Serializer):
    received = s.IntegerField(help_text="How many bytes have come: the `offset` of the next part.")


class WholeFile(inputs.NewImage):
    file = None  # type: ignore[assignment]
    name = s.CharField(max_length=1000)
    size = s.IntegerField(min_value=1)


class SlidePlace(inputs.Strict):
    x = s.IntegerField(min_value=0)
    y = s.IntegerField(min_value=0)


class Transfer(Endpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(responses=Received)
    def get(self, request: Request, smear_id: int, key: str) -> Response:
        """How far a file that is sent in parts has come. The sender makes up its `key`, which no other file has."""
        return Response({"received": transfers.received(self.smear(), key)})

    @extend_schema(request=FilePart, responses=Received)
    def post(self, request: Request, smear_id: int, key: str) -> Response:
        """Send a part. One that does not start at `received` is passed over."""
        smear, values = self.smear(), self.parsed(FilePart)
        if (part := values.pop("part")).size > transfers.PART_BYTES:
            raise ValidationError({"part": f"A part is at most {transfers.PART_BYTES // 2**20} MB."})
        return Response({"received": transfers.add_part(smear, key, part.read(), **values, by=self.user)})


class TransferEnd(Endpoint):
    @extend_schema(request=WholeFile, responses={201: FileReceiptOut, 200: FileReceiptOut})
    def post(self, request: Request, smear_id: int, key: str) -> Response:
        """Take in the file whose parts have all come. The answer is that of `images/`, or 503 while it is stored."""
        return answer(transfers.finish(self.smear(), key, **self.parsed(WholeFile), by=self.user))


class OfSlide(Endpoint):
    def slide(self) -> Image:
        return get_object_or_404(self.smear().images, pk=self.kwargs["image_id"], kind=Kind.SLIDE)


class Tile(OfSlide, FileEndpoint):
    @extend_schema(responses=JPEG)
    def get(self, request: Request, smear_id: int, image_id: int, halvings: int, column: int, row: int) -> HttpResponse:
        """512 pixels a side of a slide, halved so many times; fewer at its edges. 503 while the slide is fetched."""
        with opened(local_path(self.slide().original, PATIENCE)) as scan:
            pixels = scan.tile(halvings, column, row)
        if pixels is None:
            raise Http404
        return HttpResponse(to_jpeg(pixels), content_type="image/jpeg", headers=KEEP)


class MoreCells(OfSlide):
    @extend_schema(request=None, responses=SmearOut)
    def post(self, request: Request, smear_id: int, image_id: int) -> Response:
        """Go on reading a slide, until it has given the site's target once more."""
        return Response(SmearOut(slides.count_more(self.slide(), by=self.user)).data)


class Regions(OfSlide):
    @extend_schema(request=SlidePlace, responses=SmearOut)
    def post(self, request: Request, smear_id: int, image_id: int) -> Response:
        """Have the region at a pixel of a slide read. Its cells raise flags, but stay out of the count."""
        return Response(SmearOut(slides.read_at(self.slide(), **self.parsed(SlidePlace), by=self.user)).data)
