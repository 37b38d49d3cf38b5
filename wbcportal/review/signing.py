"""Signing: who may, when, and what they must say."""

from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from analysis.flags import Aml
from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.jobs.sweeper import living_workers
from wbcportal.reports.conclusions import signed_flags
from wbcportal.reports.publishing import publish
from wbcportal.reports.snapshot import freeze
from wbcportal.review.actions import require_pathologist_if_referred
from wbcportal.smears.changes import Conflict, changing, require_decided, require_open
from wbcportal.smears.models import Ground, Smear, Status, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS
from wbcportal.smears.uploads import files_left_out


def check_signable(smear: Smear, by: User) -> None:
    """Raises unless this person may sign the smear as it stands."""
    require(by, Act.SIGN)
    require_pathologist_if_referred(smear, by)
    require_open(smear)
    # A manual count waits for an analysis that is under way, but not for workers that are down.
    if smear.unfinished and not (smear.differential.get("manual") and not living_workers().exists()):
        raise Conflict(f"This smear cannot be signed yet: {smear.unfinished}.")
    if not _confirmation_decides_the_rest(smear):
        require_decided(smear)


def reasons_for_comment(smear: Smear) -> list[str]:
    """What a signer has to comment on."""
    count, target = smear.leukocytes, smear.differential["target"]
    unclassified = smear.differential["counts"].get(Label.UNCLASSIFIED, 0)
    left_out = files_left_out(smear)
    reasons = {
        "the reason for the referral, and your decision": smear.referred,
        f"the files that are missing ({left_out})": left_out > 0,
        "why it is signed although not assessed": smear.flags["cells"]["aml"] == Aml.NOT_ASSESSED,
        f"the short count ({count} of {target} leukocytes)": count < target,
        f"the unclassified cells ({unclassified})": unclassified > 0,
    }
    return [text for text, applies in reasons.items() if applies]


def sign(
    smear: Smear,
    *,
    revision: int,
    password: str,
    flag_decision: str | None = None,
    apl_decision: str | None = None,
    comment: str = "",
    request: HttpRequest,
    by: User,
) -> Smear:
    """Freeze the smear as it was at `revision`. `flag_decision` covers APL too, unless `apl_decision` differs.

    The request lets wrong passwords count towards the lock-out.
    """
    try:
        _check(smear, revision, by)
        # Outside the transaction: hashing is slow, and a failure has to stay on record.
        if authenticate(request, username=by.username, password=password) != by:
            raise ValidationError({"password": "That is not your password."})
        with changing(smear.pk) as smear:
            _check(smear, revision, by)
            _sign(smear, flag_decision, apl_decision or flag_decision, comment.strip(), by)
    except (Conflict, ValidationError) as refusal:
        why = " ".join(getattr(refusal, "messages", [str(refusal)]))
        trail.record(by, "signature.refused", "Was refused a signature", smear=smear.pk, reason=why)
        raise
    return smear


def _check(smear: Smear, revision: int, by: User) -> None:
    check_signable(smear, by)
    if revision != smear.revision:
        raise Conflict("The smear has changed since you saw it. Look at it again before you sign.")


def _confirmation_decides_the_rest(smear: Smear) -> bool:
    """No label on a possible blast can make this flag graver, so the report need not wait for each of them."""
    return smear.flags["cells"]["aml"] == Aml.SUSPECTED


def _sign(smear: Smear, flag_decision: str | None, apl_decision: str | None, comment: str, by: User) -> None:
    blast_flag = smear.aml in BLAST_GROUNDS
    verdict, apl_verdict = flag_decision if blast_flag else None, apl_decision if smear.apl else None
    if (blast_flag and not verdict) or (smear.apl and not apl_verdict):
        raise ValidationError({"flag_decision": "Confirm or overrule the flag."})
    if verdict == Verdict.OVERRULE:
        require_decided(smear)
    if not comment and (reasons := reasons_for_comment(smear)):
        raise ValidationError({"comment": f"Comment on {'; '.join(reasons)}."})

    report = freeze(smear, signed_flags(smear, verdict, apl_verdict), comment, by=by)
    publish(report)
    for flag in smear.raised.filter(ground__in=[smear.aml, Ground.BLASTS_SEEN, Ground.APL]):
        given = Verdict((apl_verdict if flag.ground == Ground.APL else verdict) or "")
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
    trail.record(
        by,
        "smear.signed",
        "Signed the report",
        smear=smear.pk,
        before={"status": smear.status},
        after={"status": Status.SIGNED, "conclusion": report.conclusion, "sha256": report.sha256},
        reason=comment,
    )
