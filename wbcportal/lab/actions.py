from collections.abc import Mapping
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from analysis.flags import Rules
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may, require
from wbcportal.audit import trail
from wbcportal.lab import thresholds
from wbcportal.lab.intervals import in_order
from wbcportal.lab.models import Microscope, Site

LARGEST_LIMIT = 200  # ×10⁹/L
MOST_PHRASES, LONGEST_PHRASE = 100, 500


@transaction.atomic
def change_site(values: Mapping[str, Any], *, by: User) -> set[str]:
    """Gives the names of the settings that changed. `smears.reassessing` calls this, and updates the open smears."""
    require(by, Act.SETTINGS)
    if unknown := values.keys() - set(Site.settable()):
        raise ValidationError(f"This cannot be set here: {', '.join(sorted(unknown))}.")
    site = locked_site()
    if "intervals" in values:  # another order is no change
        site.intervals, values = in_order(site.intervals), {**values, "intervals": in_order(values["intervals"])}
    before, after = trail.assign(site, values)
    site.clean_fields(exclude={field.name for field in Site._meta.fields} - after.keys())
    if any(row["high"] > LARGEST_LIMIT for row in after.get("intervals", [])):
        raise ValidationError({"intervals": "Give the limits in ×10⁹/L, in which a normal WBC is about 4 to 10."})
    if len(site.phrases) > MOST_PHRASES or any(len(phrase) > LONGEST_PHRASE for phrase in site.phrases):
        raise ValidationError({"phrases": f"Give at most {MOST_PHRASES} phrases, of {LONGEST_PHRASE} characters each."})
    site.save()
    if after:
        trail.record(by, "site.changed", "Changed the site's settings", before=before, after=after)
    return set(after)


@transaction.atomic
def propose_thresholds(values: Mapping[str, float], reason: str, *, by: User) -> None:
    """Nothing changes until a pathologist approves. It replaces an earlier proposal."""
    require(by, Act.SETTINGS)
    site = locked_site()
    proposed = thresholds.departures(site.thresholds | dict(values))
    before, after = _differences(site, proposed)
    if not after:
        raise ValidationError("These are the thresholds already in force.")
    reason = trail.given_reason(reason)
    at = timezone.now().isoformat()
    site.proposal = {"id": uuid4().hex, "thresholds": proposed, "reason": reason, "by": by.username, "at": at}
    site.save()
    trail.record(by, "thresholds.proposed", "Proposed new thresholds", before=before, after=after, reason=reason)


@transaction.atomic
def decide_thresholds(proposal: str, *, approve: bool, reason: str = "", by: User) -> None:
    """`proposal` is the id of the one that was seen. An admin may withdraw it, but not approve it."""
    withdrawn = not approve and may(by, Act.SETTINGS)
    require(by, Act.SETTINGS if withdrawn else Act.APPROVE)
    site = locked_site()
    if not site.proposal or site.proposal["id"] != proposal:
        raise ValidationError("That proposal has been decided or replaced since you saw it. Nothing was changed.")
    before, after = _differences(site, site.proposal["thresholds"])
    verb = "Approved" if approve else "Withdrew" if withdrawn else "Rejected"
    summary = f"{verb} the thresholds that {site.proposal['by']} proposed"
    site.thresholds, site.proposal = site.proposal["thresholds"] if approve else site.thresholds, None
    site.save()
    if approve:
        trail.record(by, "thresholds.approved", summary, before=before, after=after, reason=reason)
    else:
        trail.record(by, "thresholds.rejected", summary, reason=reason)


def locked_site() -> Site:
    return Site.objects.select_for_update().get_or_create(pk=1)[0]


def _differences(site: Site, proposed: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    return trail.assign(SimpleNamespace(**asdict(site.rules)), asdict(Rules(**proposed)))


@transaction.atomic
def add_microscope(*, name: str, microns_per_pixel: float, by: User) -> Microscope:
    require(by, Act.SETTINGS)
    microscope = Microscope(name=name, microns_per_pixel=microns_per_pixel)
    microscope.full_clean()
    microscope.save()
    trail.record(by, "microscope.added", f"Added the microscope {microscope}")
    return microscope


@transaction.atomic
def retire_microscope(microscope: Microscope, *, by: User) -> None:
    """Smears that were analysed with it keep it."""
    require(by, Act.SETTINGS)
    if Microscope.in_use().filter(pk=microscope.pk).update(retired=True):
        trail.record(by, "microscope.retired", f"Retired the microscope {microscope}")
