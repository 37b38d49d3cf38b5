"""Files in, pictures out."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.imaging.rendering import to_jpeg
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint, FileEndpoint
from wbcportal.api.outputs import ImageOut, ReceiptOut, SmearOut, UploadOut, images_of
from wbcportal.api.paging import Part, part
from wbcportal.smears import uploads
from wbcportal.smears.models import Outcome, Receipt
from wbcportal.smears.pictures import picture_of

JPEG = {(200, "image/jpeg"): bytes}
# Only the signed-in browser keeps a picture, and only for that session's cookie.
KEEP = {"Cache-Control": "private, max-age=3600", "Vary": "Cookie, Authorization"}
THUMBNAIL, FULL = 720, 4096


class Uploads(Endpoint):
    @extend_schema(request=inputs.NewUpload, responses={201: UploadOut})
    def post(self, request: Request, smear_id: int) -> Response:
        """Declare a number of files. The smear cannot be signed until each is stored or acknowledged."""
        smear, values = self.smear(), self.parsed(inputs.NewUpload)
        upload = uploads.declare(smear, values["expected_images"], names=values["names"], by=self.user)
        return Response(UploadOut(upload).data, status=201)


class Acknowledgement(Endpoint):
    @extend_schema(request=None, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Go on without the declared files that were refused or never came."""
        return Response(SmearOut(uploads.acknowledge(self.smear(), by=self.user)).data)


@extend_schema_serializer(component_name="FileReceipt")
class FileReceiptOut(ReceiptOut):
    members = ReceiptOut(many=True, read_only=True, help_text="Of a ZIP archive.")

    class Meta(ReceiptOut.Meta):
        fields = [*ReceiptOut.Meta.fields, "members"]


class Images(Endpoint):
    parser_classes = [MultiPartParser]

    @extend_schema(parameters=[Part], responses=ImageOut(many=True))
    def get(self, request: Request, smear_id: int) -> Response:
        """Each image's status and scale."""
        return Response(part(images_of(self.smear()), **self.asked(Part)))

    @extend_schema(request=inputs.NewImage, responses={201: FileReceiptOut, 200: FileReceiptOut})
    def post(self, request: Request, smear_id: int) -> Response:
        """Upload an image, a slide or a ZIP: 201 if stored, 200 if the smear already has it, 400 if refused.

        409 with `filed_under` means that another patient has it. An archive's sound members are stored in any case.
        """
        smear, values = self.smear(), self.parsed(inputs.NewImage)
        if len(request.FILES.getlist("file")) > 1:
            raise ValidationError({"file": "Send one file a request. None of these was stored."})
        file = values.pop("file")
        return answer(uploads.receive(smear, file.name, file, **values, by=self.user))


def answer(receipt: Receipt) -> Response:
    said = FileReceiptOut(receipt).data
    if receipt.outcome == Outcome.REFUSED:
        return Response(said | {"detail": receipt.message}, status=409 if receipt.filed_under else 400)
    return Response(said, status=201 if receipt.outcome == Outcome.STORED else 200)


class PictureSize(s.Serializer):
    size = s.ChoiceField(["full", "thumbnail"], default="full")


class ImagePicture(FileEndpoint):
    @extend_schema(parameters=[PictureSize], responses=JPEG)
    def get(self, request: Request, smear_id: int, image_id: int) -> HttpResponse:
        """An image as the analysis saw it: upright, in sRGB, and without its metadata."""
        image = get_object_or_404(self.smear().images, pk=image_id)
        longest = THUMBNAIL if self.asked(PictureSize)["size"] == "thumbnail" else FULL
        pixels = picture_of(image).pixels
        return HttpResponse(to_jpeg(pixels, longest=longest), content_type="image/jpeg", headers=KEEP)


class SheetPicture(FileEndpoint):
    @extend_schema(responses=JPEG)
    def get(self, request: Request, smear_id: int, sheet_id: UUID) -> FileResponse:
        """The pictures of many cells, in rows. A cell's `tile` says where it is."""
        sheet = get_object_or_404(self.smear().sheets, pk=sheet_id)
        return FileResponse(sheet.file.open(), content_type="image/jpeg", headers=KEEP)
