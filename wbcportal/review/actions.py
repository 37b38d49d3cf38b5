"""A reviewer's changes to an open smear."""

from collections.abc import Collection

from django.db.models.functions import Least
from django.template.defaultfilters import pluralize
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may, require
from wbcportal.audit import trail
from wbcportal.audit.trail import given_reason
from wbcportal.smears import calls, opinions
from wbcportal.smears.changes import Conflict, locked, request_analysis, require_decided, require_open, reviewing
from wbcportal.smears.models import Cell, Ground, Image, Smear, Status
from wbcportal.smears.readings import hold_suspects, live_cells, standing
from wbcportal.smears.referral import raise_flag
from wbcportal.smears.slides import with_regions

AFRESH = {"failed": False, "strikes": Least("strikes", 1)}  # an image on which workers were lost is tried alone


def refer(smear: Smear, note: str, *, apl: bool = False, by: User) -> Smear:
    """Ask for a pathologist, and with `apl` raise that flag too."""
    with reviewing(smear, by=by) as smear:
        raise_flag(smear, Ground.ASKED, by=by, note=given_reason(note))
        if apl:
            raise_flag(smear, Ground.APL, by=by)
    return smear


def exclude(image: Image, reason: str, *, by: User) -> Smear:
    """Take an image and its cells out of the result. The file is kept."""
    with reviewing(image.smear, by=by) as smear:
        images = with_regions(smear, [image.pk])
        require_removable(smear, images, by)
        if smear.images.filter(pk__in=images, exclusion="").update(exclusion=given_reason(reason)):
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


def mark_selected(smear: Smear, images: Collection[int], selected: bool, *, by: User) -> Smear:
    """Say whether images show cells that someone picked out. Those raise flags, but give no percentages."""
    with reviewing(smear, by=by) as smear:
        if smear.images.filter(pk__in=images).count() < len(set(images)):
            raise Conflict("One of those images is not in this smear.")
        marked = smear.images.filter(pk__in=with_regions(smear, images))
        if changed := marked.exclude(selected=selected).update(selected=selected):
            if selected:
                require_pathologist_if_referred(smear, by)
            summary = f"Marked {changed} image{pluralize(changed)} as {'selected cells' if selected else 'counted'}"
            trail.record(by, "image.selected", summary, smear=smear.pk, after={"images": sorted(images)})
            request_analysis(smear)  # another view of a cell may now be the one to count
    return smear


def count_apart(cell: Cell, *, by: User) -> Smear:
    """Overrule the analysis, which took a cell for one that another image shows."""
    with reviewing(cell.smear, by=by) as smear:
        require_open(smear)
        if smear.cells.filter(pk=cell.pk).exclude(repeats=None).update(repeats=None, distinct=True):
            after = {"restored_cells": [cell.pk]}
            trail.record(by, "cell.parted", "Counted a cell that was taken for a repeat", smear=smear.pk, after=after)
    return smear


def retry(smear: Smear, *, by: User) -> Smear:
    with reviewing(smear, by=by) as smear:
        if smear.status != Status.FAILED:
            raise Conflict("Only a failed analysis can be tried again.")
        smear.images.update(**AFRESH)
        request_analysis(smear)
        trail.record(by, "analysis.retried", "Asked for the analysis again", smear=smear.pk)
    return smear


def reanalyse(smear: Smear, *, by: User) -> Smear:
    """Analyse every image again, with the model that is installed now. All that people did is kept."""
    with reviewing(smear, by=by) as smear:
        if not smear.images.update(engine="", **AFRESH):
            raise Conflict("This smear has no images to analyse.")
        hold_suspects(smear)
        request_analysis(smear)
        trail.record(by, "analysis.repeated", "Asked for a new analysis", smear=smear.pk)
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
        if smear.preliminary or smear.status == Status.AMENDING:
            raise Conflict("A report on this smear has gone out. Retract it first.")
        if not may(by, Act.DECIDE):
            require_decided(smear)
        smear.voided_at, smear.void_reason = timezone.now(), given_reason(reason)
        trail.record(
            by,
            "smear.voided",
            "Voided the smear",
            smear=smear.pk,
            before={"status": smear.status},
            after={"status": Status.VOID},
            reason=reason,
        )
        told = calls.of_patient(smear).filter(attempts__reached=True).distinct()
        calls.correct(smear, told, "The smear was voided.", by=by)
    return smear


def require_removable(smear: Smear, images: Collection[int], user: User) -> None:
    """Taking images out of a smear must shed neither a flag nor a cell that may be a blast."""
    require_pathologist_if_referred(smear, user)
    cells = live_cells(smear).filter(image__in=images).select_related("prediction")
    if suspect := next((cell for cell in cells if standing(cell).possible_blast), None):
        which = "This image" if len(images) == 1 else suspect.image.original.name
        raise Conflict(f"{which} holds a possible blast. Decide that cell first.")


def require_pathologist_if_referred(smear: Smear, user: User) -> None:
    if smear.referred:
        require(user, Act.DECIDE)
