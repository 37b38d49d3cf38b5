"""Signing."""

from typing import Any

from django.core.exceptions import PermissionDenied
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.models import User
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import SmearOut
from wbcportal.reports.conclusions import conclude
from wbcportal.review import signing
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Smear, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS


def describe_signing(smear: Smear, user: User) -> dict[str, Any]:
    try:
        signing.check_signable(smear, user)
    except (PermissionDenied, Conflict) as refusal:
        return {"refusal": str(refusal)}
    verdicts = Verdict if smear.aml in BLAST_GROUNDS else ()
    return {
        "comment_on": signing.reasons_for_comment(smear),
        "conclusions": {verdict: conclude(smear, verdict)[1] for verdict in verdicts},
    }


class Signing(Endpoint):
    @extend_schema(request=inputs.Signature, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Sign. 403 for the wrong role; 409 when stale or not ready; 400 for a wrong password or a missing part."""
        values = self.parsed(inputs.Signature)
        return Response(SmearOut(signing.sign(self.smear(), **values, request=request._request, by=self.user)).data)
