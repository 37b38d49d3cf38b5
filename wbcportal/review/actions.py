"""A reviewer's changes to an open smear."""

import hashlib
from collections.abc import Mapping
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone

from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may, require
from wbcportal.audit import trail
from wbcportal.smears import opinions
from wbcportal.smears.changes import Conflict, locked, request_analysis, require_decided, reviewing
from wbcportal.smears.models import Edit, Ground, Image, Smear, Status
from wbcportal.smears.readings import UNDECIDED, hold_suspects, live_cells, reviewable_cells
from wbcportal.smears.referral import raise_flag


def relabel(smear: Smear, seen: Mapping[int, int], label: Label | None, *, edit: UUID, by: User) -> Smear:
    """Give cells a reviewer's label, or with None hand them back to the machine's.

    `seen` maps each cell's id to the version that the reviewer saw. Raises Conflict if one has changed since.
    """
    digest = hashlib.sha256(trail.canonical([smear.pk, sorted(seen.items()), label]).encode()).hexdigest()
    with reviewing(smear, by=by) as smear:
        applied, new = Edit.objects.get_or_create(id=edit, defaults={"smear": smear, "digest": digest})
        if applied.digest != digest:
            raise Conflict("This id was used for another edit.")
        if not new:
            return smear
        cells = reviewable_cells(smear).filter(pk__in=seen)
        rows = list(cells.values_list("pk", "version", "label", "prediction__label", "labelled_by"))
        if len(rows) < len(seen):
            raise Conflict("Some of these cells are no longer part of this smear. Nothing was changed.")
        if others := sorted({who for pk, version, _, _, who in rows if version != seen[pk]}):
            raise Conflict(f"Meanwhile {' and '.join(others)} relabelled some of these cells. Nothing was changed.")
        cells.update(label=label or "", labelled_by=by.username, version=F("version") + 1)
        which = "a cell" if len(rows) == 1 else f"{len(rows)} cells"
        trail.record(
            by,
            "cell.relabelled",
            f"Labelled {which}: {label.text}" if label else f"Gave {which} the machine's label again",
            smear=smear.pk,
            before={f"cell {pk}": own or predicted for pk, _, own, predicted, _ in rows},
            after={f"cell {pk}": label or predicted for pk, _, _, predicted, _ in rows},
        )
    return smear


def refer(smear: Smear, note: str, *, apl: bool = False, by: User) -> Smear:
    """Ask for a pathologist, and with `apl` raise that flag too."""
    with reviewing(smear, by=by) as smear:
        raise_flag(smear, Ground.ASKED, by=by, note=_reason(note))
        if apl:
            raise_flag(smear, Ground.APL, by=by)
    return smear


def exclude(image: Image, reason: str, *, by: User) -> Smear:
    """Take an image and its cells out of the result. The file is kept."""
    with reviewing(image.smear, by=by) as smear:
        require_pathologist_if_referred(smear, by)
        cells = live_cells(smear).filter(image=image)
        if cells.filter(UNDECIDED).exists():
            raise Conflict("This image holds a possible blast. Decide that cell first.")
        if smear.images.filter(pk=image.pk, exclusion="").update(exclusion=_reason(reason)):
            trail.record(
                by,
                "image.excluded",
                f"Excluded {image.original.name}",
                smear=smear.pk,
                before={"image": image.status},
                after={"image": "excluded"},
                reason=reason,
            )
            hold_suspects(smear)
            request_analysis(smear)  # its red cells no longer set the scale
    return smear


def retry(smear: Smear, *, by: User) -> Smear:
    with reviewing(smear, by=by) as smear:
        if smear.status != Status.FAILED:
            raise Conflict("Only a failed analysis can be tried again.")
        smear.images.update(failed=False)
        request_analysis(smear)
        trail.record(by, "analysis.retried", "Asked for the analysis again", smear=smear.pk)
    return smear


def ask_second_opinion(smear: Smear, *, by: User) -> None:
    require(by, Act.REVIEW)
    with locked(smear.pk) as smear:
        if smear.status != Status.READY:
            raise Conflict("A second opinion needs a finished analysis, on a smear that is not yet signed.")
        opinions.enqueue(smear)
        after = {"method": opinions.other_method(smear)}
        trail.record(by, "opinion.asked", "Asked for a second opinion", smear=smear.pk, after=after)


def void(smear: Smear, reason: str, *, by: User) -> Smear:
    """Withdraw a smear that should not have been registered. It stays readable, and its accession is free again."""
    with reviewing(smear, by=by) as smear:
        require_pathologist_if_referred(smear, by)
        if not may(by, Act.DECIDE):
            require_decided(smear)
        smear.voided_at, smear.void_reason = timezone.now(), _reason(reason)
        trail.record(
            by,
            "smear.voided",
            "Voided the smear",
            smear=smear.pk,
            before={"status": smear.status},
            after={"status": Status.VOID},
            reason=reason,
        )
    return smear


def require_pathologist_if_referred(smear: Smear, user: User) -> None:
    if smear.referred:
        require(user, Act.DECIDE)


def _reason(text: str) -> str:
    if not text.strip():
        raise ValidationError({"reason": "Give a reason."})
    return text.strip()
