"""Signing a preliminary, final or amended report: who may, when, and what they must say."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from analysis.flags import Aml
from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.jobs.sweeper import living_workers
from wbcportal.lab.models import Site
from wbcportal.reports.conclusions import signed_flags, unconfirmed_flags
from wbcportal.reports.publishing import publish
from wbcportal.reports.snapshot import freeze, signature
from wbcportal.review import amending, phoning
from wbcportal.review.actions import require_pathologist_if_referred
from wbcportal.review.attesting import Signer, attesting
from wbcportal.smears import calls, presence
from wbcportal.smears.changes import Conflict, changing, locked, require_decided, require_open
from wbcportal.smears.models import (
    Call,
    Closure,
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
from wbcportal.smears.uploads import files_left_out

Said = Mapping[str, Any]  # an attempt to phone, as `phoning.record_attempt` takes it
HOW_TO_SEND = (
    'Add "call": {"recipient": "Dr Name, ward", "reached": true, "read_back": true} to this request, with '
    '"reached": false and "read_back": false if nobody answered, or POST that object to this smear\'s calls/attempts/.'
)


def check_signable(smear: Smear, by: User) -> None:
    """Raises unless this person may sign the smear as it stands."""
    require(by, Act.SIGN)
    require_pathologist_if_referred(smear, by)
    require_open(smear, by=by)
    _require_finished(smear)
    require_decided(smear)
    _require_smudge_choice(smear)


def check_releasable(smear: Smear, by: User) -> None:
    """Raises unless this person may release a preliminary report. Neither a referral nor a possible blast stops one."""
    require(by, Act.RELEASE)
    if not smear.takes_images:
        raise Conflict(f"This smear is {smear.get_status_display().lower()}, so it takes no preliminary report.")
    _require_finished(smear)
    _require_smudge_choice(smear)


def reasons_for_comment(smear: Smear, by: User) -> list[str]:
    """What a signer has to comment on."""
    count, target = smear.leukocytes, smear.differential["target"]
    unclassified = smear.differential["counts"].get(Label.UNCLASSIFIED, 0)
    left_out = files_left_out(smear)
    lapsed = "; ".join(lapsed_calls(smear, smear.flags, by).values_list("about", flat=True))
    reasons = {
        "the reason for the referral, and your decision": smear.referred,
        f"the files that are missing ({left_out})": left_out > 0,
        "any photos still on the phone, which lost touch with its camera page open": presence.lost_a_phone(smear),
        "why it is signed although not assessed": smear.flags["cells"]["aml"] == Aml.NOT_ASSESSED,
        f"the short count ({count} of {target} leukocytes)": count < target,
        f"the unclassified cells ({unclassified})": unclassified > 0,
        f"why an earlier finding no longer holds ({lapsed})": lapsed,
        "the WBC, which was not entered again after refiling": smear.refiled_from_id and smear.wbc is None,
    }
    return [text for text, applies in reasons.items() if applies]


def lapsed_calls(smear: Smear, flags: Mapping[str, Any], by: User) -> QuerySet[Call]:
    """Those that a report with these flags withdraws, such as one about a flag that it overrules."""
    own = calls.of_patient(smear).exclude(closure=Closure.WITHDRAWN)
    return own.filter(pk__in=[call.pk for call in own if phoning.has_lapsed(call, smear, flags, by)])


def needs_two(smear: Smear) -> bool:
    return smear.referred and Site.current().second_signer


def first_signature(smear: Smear) -> FirstSignature | None:
    """The one that waits for a second, if any does."""
    return smear.first_signatures.filter(revision=smear.revision).order_by("pk").last() if needs_two(smear) else None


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


def _require_finished(smear: Smear) -> None:
    # A manual count waits for an analysis that is under way, but not for workers that are down.
    excused = smear.differential.get("manual") and (smear.status == Status.AMENDING or not living_workers().exists())
    if smear.unfinished and not excused:
        raise Conflict(f"This smear cannot be signed yet: {smear.unfinished}.")


def _require_smudge_choice(smear: Smear) -> None:
    """The page always asks for it. Without one smudges count apart, which must not hide a critical ANC."""
    smudges = smear.differential.get("smudges")
    if not smudges or smudges["counted"] is not None or smudges["anc_apart"] is None:
        return
    if smudges["anc_as_lymphocytes"] < Site.current().rules.critical_anc <= smudges["anc_apart"]:
        raise Conflict("Choose first how the smudge cells count: as lymphocytes, they make the ANC critical.")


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
