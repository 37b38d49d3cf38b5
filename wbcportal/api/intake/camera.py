"""What the phone's camera page reads, and the QR code that opens it. They are no part of the API's promises."""

from collections import Counter, defaultdict

import segno
from django.conf import settings
from django.db.models import Q
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.labels import LEUKOCYTES
from wbcportal.accounts import pairing
from wbcportal.accounts.permissions import Act
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import ImageOut, PatientOut
from wbcportal.jobs.sweeper import living_workers
from wbcportal.smears import presence
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Image, Smear, Status
from wbcportal.smears.readings import found_cells, selected_images, standing

LATEST = 30  # images
THIS_COMPUTER = ("localhost", "127.", "[::1]")


class Camera(Endpoint):
    act = Act.UPLOAD

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int) -> Response:
        """Whose smear it is, the count so far, and what became of the latest images."""
        smear = self.viewed_smear()
        images = list(smear.images.select_related("original").order_by("-pk")[:LATEST])
        presence.arrive(smear, presence.PHONE)
        counted, repeated = _added_by(images, smear)
        return Response(
            {
                "patient": PatientOut(smear.patient).data,
                **{name: getattr(smear, name) for name in ("accession", "status", "takes_images", "unfinished")},
                "leukocytes": smear.leukocytes,
                "target": smear.differential["target"],
                "stalled": smear.status == Status.ANALYSING and not living_workers().exists(),
                "images": [
                    ImageOut(image).data | {"leukocytes": counted[image.pk], "repeated": repeated[image.pk]}
                    for image in images
                ],
            }
        )

    @extend_schema(responses={204: None})
    def delete(self, request: Request, smear_id: int) -> Response:
        """Say that the page has been put away with no photo left to send."""
        presence.leave(self.smear(), presence.PHONE)
        return Response(status=204)


def _added_by(images: list[Image], smear: Smear) -> tuple[Counter[int], Counter[int]]:
    """By image: its new leukocytes, and the cells that an earlier one showed, whichever view of them was kept."""
    cells = found_cells(smear).select_related("prediction").defer("rings")
    shown = {kept or pk for pk, kept in cells.filter(image__in=images).values_list("pk", "repeats")}
    selected, views = selected_images(smear), defaultdict(list)
    for cell in cells.filter(Q(pk__in=shown) | Q(repeats__in=shown)).order_by("image"):
        views[cell.repeats_id or cell.pk].append(cell)
    counted, repeated = Counter[int](), Counter[int]()
    for pk, same in views.items():
        read = {cell.pk: standing(cell, selected) for cell in same}
        if pk in read and read[pk].counted and read[pk].label in LEUKOCYTES:
            first, *later = (cell.image_id for cell in same if read[cell.pk].counted)
            counted[first] += 1
            repeated.update(later)
    return counted, repeated


class CameraCode(Endpoint):
    act = Act.UPLOAD
    answers_with_secret = True

    @extend_schema(request=None, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, smear_id: int) -> Response:
        """A QR code that signs a phone in, once, to this smear's camera page."""
        smear, portal = self.smear(), settings.LAN_URL or settings.PUBLIC_URL
        if request.auth:
            raise Conflict("Only a person who is signed in to the pages can sign a phone in.")
        if not portal and request.get_host().startswith(THIS_COMPUTER):
            raise Conflict("No phone can reach this portal. Start it with: wbcportal up --lan")
        path = reverse("pair", args=[smear.pk])
        # After the #, the code is in no request line, log or referrer.
        link = f"{request.build_absolute_uri(portal + path)}#{pairing.make_code(smear.pk, by=self.user)}"
        picture = segno.make_qr(link).svg_data_uri(scale=6, light="white")
        return Response({"link": link, "picture": picture, "seconds": pairing.LIFE, "own": bool(settings.LAN_URL)})
