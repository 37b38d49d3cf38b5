"""What the smear's page needs to draw its versions, calls and signing dialogs."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may
from wbcportal.api.outputs import PatientOut
from wbcportal.api.signing.calls import AttemptOut
from wbcportal.reports.conclusions import conclude, signed_flags, unconfirmed_flags
from wbcportal.review import conditions, phoning
from wbcportal.smears import calls, presence
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Smear, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS


def signing_stamp(smear: Smear) -> str:
    """Changes with all that `describe_signing` shows and the smear's revision does not cover."""
    counts = Smear.objects.filter(pk=smear.pk).aggregate(
        opened=Count("calls", distinct=True),
        closed=Count("calls", distinct=True, filter=~Q(calls__closure="")),
        acknowledged=Count("calls", distinct=True, filter=~Q(calls__acknowledged_by="")),
        tried=Count("attempts", distinct=True),
        signed=Count("first_signatures", distinct=True),
    )
    return "-".join(map(str, [*counts.values(), presence.lost_a_phone(smear)]))


def describe_signing(smear: Smear, user: User) -> dict[str, Any]:
    """For the smear's page: its versions and calls, and what this person may do next."""
    reports = list(smear.reports.order_by("version"))
    versions = [
        {"version": report.version, "status": report.status}
        | {name: content.get(name, "") for name in ("reason", "comment", "signature")}
        for report in reports
        for content in [report.content]
    ]
    amendment = smear.amendments.under_way() if reports else None
    described = {
        "versions": versions,
        "amendment": amendment and {"by": amendment.by, "reason": amendment.reason},
        "may_amend": may(user, Act.AMEND),
        "refusal": _refusal(conditions.check_signable, smear, user),
        "preliminary_refusal": _refusal(conditions.check_releasable, smear, user),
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
    first = conditions.first_signature(smear)
    return {
        "comment_on": conditions.reasons_for_comment(smear, user),
        "conclusions": {verdict: conclude(smear, verdict)[1] for verdict in verdicts},
        "unconfirmed": unconfirmed_flags(smear)["message"],
        "untried": _untried(smear, user),
        "needs_two": conditions.needs_two(smear),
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
