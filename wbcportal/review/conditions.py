"""Who may sign a smear, when, and what they must say. The page shows these, and `signing` holds a signer to them."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from analysis.flags import Aml
from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.jobs.sweeper import living_workers
from wbcportal.lab.models import Site
from wbcportal.review import phoning
from wbcportal.review.actions import require_pathologist_if_referred
from wbcportal.smears import calls, presence
from wbcportal.smears.changes import Conflict, require_decided, require_open
from wbcportal.smears.models import (
    Call,
    Closure,
    FirstSignature,
    Smear,
    Status,
)
from wbcportal.smears.receipts import files_left_out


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
        "the referral and your decision": smear.referred,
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
