"""Signing a preliminary, final or amended report."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.audit import trail
from wbcportal.reports.conclusions import signed_flags, unconfirmed_flags
from wbcportal.reports.publishing import publish
from wbcportal.reports.snapshot import freeze, signature
from wbcportal.review import amending, phoning
from wbcportal.review.attesting import Signer, attesting
from wbcportal.review.conditions import (
    check_releasable,
    check_signable,
    first_signature,
    lapsed_calls,
    needs_two,
    reasons_for_comment,
)
from wbcportal.smears import calls
from wbcportal.smears.changes import changing, locked
from wbcportal.smears.models import (
    Ending,
    FirstSignature,
    Ground,
    Report,
    Smear,
    Stage,
    Status,
    Topic,
    Verdict,
)
from wbcportal.smears.referral import BLAST_GROUNDS

Said = Mapping[str, Any]  # an attempt to phone, as `phoning.record_attempt` takes it
HOW_TO_SEND = (
    'Add "call": {"recipient": "Dr Name, ward", "reached": true, "read_back": true} to this request, with '
    '"reached": false and "read_back": false if nobody answered, or POST that object to this smear\'s calls/attempts/.'
)


def sign(
    smear: Smear,
    signer: Signer,
    *,
    flag_decision: str | None = None,
    apl_decision: str | None = None,
    comment: str = "",
    call: Said | None = None,
) -> Smear:
    """Sign the final report, or the amendment. `flag_decision` covers APL too, unless `apl_decision` differs.

    Where two signatures are needed, the first leaves the smear open. The second releases the report if its decisions
    are the same, and otherwise becomes the first.
    """
    by, comment = signer.user, comment.strip()
    _open_overdue(smear, by)
    with attesting(smear, signer, check_signable) as smear:
        flags = _decided(smear, flag_decision, apl_decision or flag_decision)
        if first := _seconded(smear, flags, by):
            comment = first.comment if comment in ("", first.comment) else f"{first.comment}\n{by.name}: {comment}"
        if not comment and (reasons := reasons_for_comment(smear, by)):
            raise ValidationError({"comment": f"Comment on {'; '.join(reasons)}."})
        if smear.status == Status.AMENDING:
            calls.open_due(smear, by=by, decided=flags)
        if needs_two(smear) and not first:
            _phone(smear, flags, call, by)
            _sign_first(smear, flags, comment, by)
            return smear
        with changing(smear.pk) as smear:
            calls.correct(smear, lapsed_calls(smear, flags, by), "The signed report does not bear it out.", by=by)
            _phone(smear, flags, call, by)
            _sign(smear, flags, comment, first, by)
    return smear


def release_preliminary(smear: Smear, signer: Signer, *, comment: str = "", call: Said | None = None) -> Smear:
    """Give out the result as it stands, with its flags unconfirmed. The smear stays open."""
    by, comment = signer.user, comment.strip()
    _open_overdue(smear, by)
    with attesting(smear, signer, check_releasable), changing(smear.pk, by=by) as smear:
        _phone(smear, smear.flags, call, by)
        report = freeze(smear, Stage.PRELIMINARY, unconfirmed_flags(smear), comment, by=by)
        after = {"version": report.version, "flag": report.flag, "sha256": report.sha256}
        summary = "Released a preliminary report"
        trail.record(by, "report.preliminary", summary, smear=smear.pk, after=after, reason=comment)
        publish(report)
    return smear


def _open_overdue(smear: Smear, by: User) -> None:
    """Calls that are due, though no reassessment has opened them yet. They outlast a refusal, to be seen."""
    if smear.status == Status.READY and calls.findings(smear.flags, smear.differential):
        with locked(smear.pk) as current:
            if current.status == Status.READY:
                calls.open_due(current, by=by)


def _decided(smear: Smear, flag_decision: str | None, apl_decision: str | None) -> dict[str, Any]:
    blast_flag = smear.aml in BLAST_GROUNDS
    verdict, apl_verdict = flag_decision if blast_flag else None, apl_decision if smear.apl else None
    if (blast_flag and not verdict) or (smear.apl and not apl_verdict):
        raise ValidationError({"flag_decision": "Confirm or overrule the flag."})
    return signed_flags(smear, verdict, apl_verdict)


def _phone(smear: Smear, flags: Mapping[str, Any], call: Said | None, by: User) -> None:
    """`call` is about what the signer was asked to phone. It closes no correction, which they may not have seen."""
    lapsed = lapsed_calls(smear, flags, by)
    if call:
        still_open = calls.of_patient(smear).filter(closed_at=None).exclude(topic=Topic.CORRECTION)
        asked = calls.untried(smear).exclude(pk__in=lapsed) or still_open.exclude(pk__in=lapsed)
        phoning.record_attempt(smear, **{"calls": [each.pk for each in asked], **call}, by=by)
    if about := "; ".join(calls.untried(smear).exclude(pk__in=lapsed).values_list("about", flat=True)):
        raise ValidationError({"call": f"Phone this result first, or try to: {about}. {HOW_TO_SEND}"})


def _verdicts(flags: Mapping[str, Any]) -> dict[str, str]:
    return {name: flags[name] or "" for name in ("verdict", "apl_verdict")}


def _seconded(smear: Smear, flags: Mapping[str, Any], by: User) -> FirstSignature | None:
    """Another person's first signature, if it decides the flags in the same way."""
    if not (first := first_signature(smear)) or first.signature["user"] == by.username:
        return None
    return first if _verdicts(vars(first)) == _verdicts(flags) else None


def _sign_first(smear: Smear, flags: Mapping[str, Any], comment: str, by: User) -> None:
    verdicts = _verdicts(flags)
    signed = json.loads(trail.canonical(signature(by, "Reviewed", timezone.now())))
    smear.first_signatures.create(revision=smear.revision, **verdicts, comment=comment, signature=signed)
    summary = "Signed, pending a second pathologist"
    trail.record(by, "signature.first", summary, smear=smear.pk, after=verdicts, reason=comment)


def _sign(smear: Smear, flags: dict[str, Any], comment: str, first: FirstSignature | None, by: User) -> None:
    amendment = smear.amendments.under_way()
    stage, reason = (Stage.AMENDED, amendment.reason) if amendment else (Stage.FINAL, "")
    other = first.signature if first else None
    report = freeze(smear, stage, flags, comment, reason=reason, second_signature=other, by=by)
    amending.end(smear, Ending.SIGNED)
    publish(report)
    _record_decisions(smear, report, flags, comment, by)
    trail.record(
        by,
        "smear.signed",
        f"Signed the amendment, version {report.version}" if amendment else "Signed the report",
        smear=smear.pk,
        before={"status": smear.status},
        after={"status": Status.SIGNED, "conclusion": report.conclusion, "sha256": report.sha256},
        reason=comment,
    )


def _record_decisions(smear: Smear, report: Report, flags: Mapping[str, Any], comment: str, by: User) -> None:
    for flag in smear.raised.filter(ground__in=[smear.aml, Ground.BLASTS_SEEN, Ground.APL]):
        given = Verdict(flags["apl_verdict" if flag.ground == Ground.APL else "verdict"])
        report.decisions.create(flag=flag, verdict=given, reason=comment, by=by.username)
        confirmed = given is Verdict.CONFIRM
        trail.record(
            by,
            "flag.decided",
            f"{'Confirmed' if confirmed else 'Overruled'} the flag: {flag.get_ground_display()}",
            smear=smear.pk,
            before={flag.ground: "raised"},
            after={flag.ground: "confirmed" if confirmed else "overruled"},
            reason=comment,
        )
