"""A patient's earlier signed results, and what has changed since the last."""

from typing import Any

from django.db.models import QuerySet

from analysis.flags import Aml, Rules
from wbcportal.smears.models import Smear, Status

WITH_BLASTS = (Aml.SUSPECTED, Aml.BLASTS_SEEN)


def earlier_smears(smear: Smear) -> QuerySet[Smear]:
    """The latest first."""
    signed = Smear.objects.filter(patient=smear.patient_id, status=Status.SIGNED, collected_at__lte=smear.collected_at)
    return signed.exclude(pk=smear.pk).order_by("-collected_at", "-pk")


def changes(smear: Smear, rules: Rules) -> dict[str, Any]:
    """The flags `new_blasts` and `changes`, from the smear's present differential and AML flag."""
    last = earlier_smears(smear).first()
    had_blasts = bool(last and last.flags["conclusion"] in WITH_BLASTS)
    new_blasts = smear.flags["aml"] in WITH_BLASTS and not had_blasts
    found = ["New blasts"] if last and new_blasts else []
    was, now = last.differential["anc"] if last else None, smear.differential["anc"]
    if was is not None and now is not None and (was < rules.critical_anc) != (now < rules.critical_anc):
        found.append(f"ANC has {'fallen under' if now < was else 'recovered to'} {rules.critical_anc:g} ×10⁹/L")
    return {"new_blasts": new_blasts, "changes": found}
