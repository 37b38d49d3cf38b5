"""A patient's earlier signed results, and what has changed since the last."""

from typing import Any

from analysis.flags import Rules
from wbcportal.smears.models import REPORTED, Smear, Status
from wbcportal.smears.referral import BLAST_GROUNDS

NEW_BLASTS = "New blasts"


def earlier_smears(smear: Smear, most: int) -> list[Smear]:
    """The latest first, each with its signed result, even while it is being amended. Never save one."""
    signed = Smear.objects.filter(patient=smear.patient_id, status__in=REPORTED, collected_at__lte=smear.collected_at)
    found = list(
        signed.filter(quality_control=smear.quality_control)
        .exclude(pk=smear.pk)
        .order_by("-collected_at", "-pk")[:most]
    )
    for each in found:
        if each.status == Status.AMENDING:
            content = each.reports.latest("version").content
            each.differential, each.flags = content["differential"], content["flags"]
            each.aml, each.apl = each.flags["aml"], each.flags["apl"]
    return found


def last_before(smear: Smear) -> Smear | None:
    return next(iter(earlier_smears(smear, 1)), None)


def changes(smear: Smear, last: Smear | None, rules: Rules) -> dict[str, Any]:
    """The flags `new_blasts` and `changes`, from the smear's present differential and AML flag."""
    had_blasts = bool(last and last.flags["conclusion"] in BLAST_GROUNDS)
    new_blasts = smear.flags["aml"] in BLAST_GROUNDS and not had_blasts
    found = [NEW_BLASTS] if last and new_blasts else []
    was, now = last.differential["anc"] if last else None, smear.differential["anc"]
    if was is not None and now is not None and (was < rules.critical_anc) != (now < rules.critical_anc):
        found.append(f"ANC {'has fallen' if now < was else 'is no longer'} under {rules.critical_anc:g} ×10⁹/L")
    return {"new_blasts": new_blasts, "changes": found}
