"""What the phone's camera page reads, and the QR code that opens it. They are no part of the API's promises."""

from collections import Counter

import segno
from django.conf import settings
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
from wbcportal.audit import trail
from wbcportal.jobs.sweeper import living_workers
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Status
from wbcportal.smears.readings import found_cells, selected_images, standing

LATEST = 30  # images
THIS_COMPUTER = ("localhost", "127.", "[::1]")


class Camera(Endpoint):
    act = Act.UPLOAD

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int) -> Response:
        """Whose smear it is, the count so far, and what became of the latest images."""
        smear = self.smear()
        trail.record_view(self.user, smear.pk)
        images = list(smear.images.select_related("original").order_by("-pk")[:LATEST])
        cells = found_cells(smear).filter(image__in=images).select_related("prediction").defer("rings")
        selected = selected_images(smear)
        read = [(cell.image_id, cell.repeats_id, standing(cell, selected)) for cell in cells]
        counted = Counter(image for image, repeats, r in read if not repeats and r.counted and r.label in LEUKOCYTES)
        repeated = Counter(image for image, repeats, _ in read if repeats)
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
