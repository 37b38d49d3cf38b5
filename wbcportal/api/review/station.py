"""What the smear's page reads. These answers follow the page, and are no part of the API's promises."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.models import User
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import ObservationOut, PatientOut, ReceiptOut, SmearOut, UploadOut, images_of
from wbcportal.api.review.cells import cells_of, repeats_of
from wbcportal.api.review.signing_card import describe_signing, signing_stamp
from wbcportal.audit import trail
from wbcportal.audit.moments import one_moment
from wbcportal.jobs.sweeper import living_workers
from wbcportal.smears import opinions, packing, presence
from wbcportal.smears.earlier import earlier_smears
from wbcportal.smears.models import Smear, Status
from wbcportal.smears.readings import models_used, reviewable_cells
from wbcportal.smears.receipts import files_left_out, notices

TREND = 20  # earlier results
EARLIER = ("id", "collected_at", "differential", "flags")


class Review(Endpoint):
    @extend_schema(parameters=[OpenApiParameter("stamp", str)], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int) -> Response:
        """All that the smear's page shows or, given the last answer's `stamp`, what has changed."""
        smear = self.smear()
        stamp = request.query_params.get("stamp", "")
        state = {
            "stamp": stamp,
            "stalled": smear.status == Status.ANALYSING and not living_workers().exists(),
            "others": presence.arrive(smear, self.user.username),
        }
        if stamp == _stamp(smear):
            return Response(state)
        trail.record_view(self.user, smear.pk)
        with one_moment():
            return Response(state | _news(self.smear(), stamp, self.user))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, smear_id: int) -> Response:
        """Say that the page has been closed."""
        presence.leave(self.smear(), self.user.username)
        return Response(status=204)


def _stamp(smear: Smear) -> str:
    return f"{smear.revision}|{opinions.job_state(smear)}|{signing_stamp(smear)}"


def _news(smear: Smear, stamp: str, user: User) -> dict[str, Any]:
    news = {
        "stamp": (now := _stamp(smear)),
        "smear": SmearOut(smear).data,
        "observations": ObservationOut(smear.observations.order_by("pk"), many=True).data,
        "signing": describe_signing(smear, user),
    }
    revision, _, rest = stamp.partition("|")
    if rest.startswith(f"{now.split('|')[1]}|") and (edited := _edited_since(smear, revision)) is not None:
        return news | {"edited": edited, "cells": cells_of(smear, only=edited, shapes=False)}
    return news | _whole(smear)


def _edited_since(smear: Smear, revision: str) -> list[int] | None:
    """The cells that were edited since a revision, or None if anything but edits has happened."""
    if not (revision.isdecimal() and len(revision) < 10):
        return None
    edits = smear.edits.filter(revision__gt=int(revision), revision__lte=smear.revision)
    changed = list(edits.values_list("cells", flat=True))
    return sorted(set().union(*changed)) if len(changed) == smear.revision - int(revision) else None


def _whole(smear: Smear) -> dict[str, Any]:
    return {
        "patient": PatientOut(smear.patient).data,
        "images": images_of(smear),
        "cells": cells_of(smear, shapes=False),
        "repeats": repeats_of(smear),
        "uploads": UploadOut(smear.uploads.filter(settled=False), many=True).data,
        "notices": ReceiptOut(notices(smear), many=True).data,
        "model": ", ".join(models_used(smear)),
        "left_out": files_left_out(smear),
        "opinion": opinions.describe(smear),
        "earlier": [{name: getattr(each, name) for name in EARLIER} for each in earlier_smears(smear, TREND)],
    }


class Outlines(Endpoint):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int) -> Response:
        """By cell: its outline, then its nucleus's lobes."""
        rows = reviewable_cells(self.smear()).values_list("pk", "rings", "box")
        return Response({pk: packing.unpack_rings(rings, box) for pk, rings, box in rows})
