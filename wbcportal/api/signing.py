"""Signing, and the other versions of a report."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.calls import AttemptOut, NewAttempt
from wbcportal.api.outputs import PatientOut, SmearOut
from wbcportal.reports.conclusions import conclude, signed_flags, unconfirmed_flags
from wbcportal.review import amending, phoning, retracting, signing
from wbcportal.review.attesting import Signer
from wbcportal.smears import calls
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Patient, Smear, Status, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS


class Attestation(inputs.Strict):
    revision = inputs._id()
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
        pk_field=inputs._id(),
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


def signing_stamp(smear: Smear) -> str:
    """Changes with all that `describe_signing` shows and the smear's revision does not cover."""
    counts = Smear.objects.filter(pk=smear.pk).aggregate(
        opened=Count("calls", distinct=True),
        closed=Count("calls", distinct=True, filter=~Q(calls__closure="")),
        acknowledged=Count("calls", distinct=True, filter=~Q(calls__acknowledged_by="")),
        tried=Count("attempts", distinct=True),
        signed=Count("first_signatures", distinct=True),
    )
    return "-".join(map(str, counts.values()))


def describe_signing(smear: Smear, user: User) -> dict[str, Any]:
    """For the smear's page: its versions and calls, and what this person may do next."""
    reports = list(smear.reports.order_by("version"))
    versions = [
        {"version": report.version, "status": report.status}
        | {name: content.get(name, "") for name in ("reason", "comment", "signature")}
        for report in reports
        for content in [report.content]
    ]
    described = {
        "versions": versions,
        "amendment": smear.amendments.filter(ending="").values("by", "reason").first() if reports else None,
        "may_amend": may(user, Act.AMEND),
        "refusal": _refusal(signing.check_signable, smear, user),
        "preliminary_refusal": _refusal(signing.check_releasable, smear, user),
        **_calls(smear, user),
    }
    return described | _choices(smear, user) if smear.is_open else described


def _refusal(check: Callable[[Smear, User], None], smear: Smear, user: User) -> str | None:
    try:
        check(smear, user)
    except (PermissionDenied, Conflict) as refusal:
        return str(refusal)
    return None


def _calls(smear: Smear, user: User) -> dict[str, Any]:
    return {
        "calls": [
            {name: getattr(call, name) for name in ("id", "about", "acknowledged_by", "note")}
            | {"patient": PatientOut(call.patient).data, "closure": call.get_closure_display()}
            | {"closable": not call.closed_at and phoning.closure_for(call, smear, user)}
            for call in smear.calls.select_related("patient").order_by("pk")
        ],
        "attempts": AttemptOut(smear.attempts.order_by("at"), many=True).data,
    }


def _choices(smear: Smear, user: User) -> dict[str, Any]:
    verdicts = Verdict if smear.aml in BLAST_GROUNDS else ()
    first = signing.first_signature(smear)
    return {
        "comment_on": signing.reasons_for_comment(smear, user),
        "conclusions": {verdict: conclude(smear, verdict)[1] for verdict in verdicts},
        "unconfirmed": unconfirmed_flags(smear)["message"],
        "untried": _untried(smear, user),
        "needs_two": signing.needs_two(smear),
        "first": first and {name: getattr(first, name) for name in ("signature", "verdict", "apl_verdict", "comment")},
    }


def _untried(smear: Smear, user: User) -> list[dict[str, Any]]:
    """What the signer has to phone. Overruling a flag spares its call, if the finding then leaves the report."""
    overruled = signed_flags(smear, Verdict.OVERRULE if smear.aml in BLAST_GROUNDS else None, Verdict.OVERRULE)
    standing = [call for call in calls.untried(smear) if not phoning.has_lapsed(call, smear, smear.flags, user)]
    due = [
        ({call.topic: call.about for call in standing}, calls.findings(overruled, smear.differential)),
        (calls.if_confirmed(smear, smear.flags), calls.if_confirmed(smear, overruled)),
    ]
    return [
        {"topic": topic, "about": about, "goes_if_overruled": topic not in left}
        for found, left in due
        for topic, about in found.items()
    ]
