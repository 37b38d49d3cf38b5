"""Signing, and the other versions of a report."""

from collections.abc import Callable

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import SmearOut
from wbcportal.api.signing.calls import NewAttempt
from wbcportal.review import amending, retracting, signing
from wbcportal.review.attesting import Signer
from wbcportal.smears.models import Patient, Smear, Status, Verdict


class Attestation(inputs.Strict):
    revision = inputs.number()
    password = s.CharField(trim_whitespace=False, max_length=1000, write_only=True)


class Release(Attestation):
    comment = s.CharField(max_length=inputs.LONGEST_TEXT, required=False, allow_blank=True)
    call = NewAttempt(required=False, allow_null=True, help_text="Needed while an open call has had no attempt.")


class Signature(Release):
    flag_decision = s.ChoiceField(Verdict.choices, required=False, allow_null=True, allow_blank=True)
    apl_decision = s.ChoiceField(Verdict.choices, required=False, allow_null=True, allow_blank=True)


class Retraction(Attestation, inputs.Reason):
    patient = s.PrimaryKeyRelatedField(
        queryset=Patient.objects.all(),
        pk_field=inputs.number(),
        required=False,
        allow_null=True,
        help_text="The right patient, if the smear was under the wrong one. It is refiled under them.",
    )
    accession = s.CharField(max_length=64, required=False, help_text="Of the refiled smear; by default the same.")
    collected_at = s.DateTimeField(required=False, help_text="Of the refiled smear; by default the same.")


class Attesting(Endpoint):
    def attested(self, action: Callable[..., Smear], shape: type[Attestation]) -> Smear:
        smear, values = self.smear(), self.parsed(shape)
        signer = Signer(self.user, values.pop("password"), values.pop("revision"), self.request._request)
        return action(smear, signer, **values)


class Signing(Attesting):
    @extend_schema(request=Signature, responses={200: SmearOut, 202: SmearOut})
    def post(self, request: Request, smear_id: int) -> Response:
        """Sign the report or its amendment. 202 if a second pathologist has yet to sign.

        403 for the wrong role; 409 when stale or not ready; 400 for a wrong password or a missing part.
        """
        smear = self.attested(signing.sign, Signature)
        return Response(SmearOut(smear).data, status=200 if smear.status == Status.SIGNED else 202)


class Preliminary(Attesting):
    @extend_schema(request=Release, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Release a preliminary report, with the flags unconfirmed. The smear stays open."""
        return Response(SmearOut(self.attested(signing.release_preliminary, Release)).data)


class Retracting(Attesting):
    @extend_schema(request=Retraction, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Retract the latest report. With `patient`, the answer's `refiled_as` is the new smear."""
        return Response(SmearOut(self.attested(retracting.retract, Retraction)).data)


class Amending(Endpoint):
    act = Act.AMEND

    @extend_schema(request=inputs.Reason, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Open a signed smear for corrections. Its report stands until `sign/` makes the next version."""
        return Response(SmearOut(amending.begin(self.smear(), **self.parsed(inputs.Reason), by=self.user)).data)


class Abandoning(Endpoint):
    act = Act.AMEND

    @extend_schema(request=inputs.Reason, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Give up the amendment, and put everything back as it was signed."""
        return Response(SmearOut(amending.abandon(self.smear(), **self.parsed(inputs.Reason), by=self.user)).data)
