"""The site's reference cells, which pathologists pin from signed smears."""

from django.db import transaction
from django.db.models import F, Q, QuerySet

from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.smears.changes import Conflict, locked
from wbcportal.smears.models import REPORTED, Cell, Reference, Status
from wbcportal.smears.readings import live_cells, standing

MOST_A_CLASS = 36


def pinned() -> QuerySet[Reference]:
    """Less any whose smear has since been retracted, or whose label an amendment has changed."""
    unchanged = Q(cell__label=F("label")) | Q(cell__label="", cell__prediction__label=F("label"))
    return Reference.objects.filter(unchanged, cell__smear__status__in=REPORTED, cell__image__exclusion="")


def pin(cell: Cell, *, by: User) -> None:
    require(by, Act.PIN)
    with locked(cell.smear_id) as smear:
        signed = live_cells(smear).filter(pk=cell.pk).first() if smear.status == Status.SIGNED else None
        if not signed or (label := standing(signed).label) is Label.UNCLASSIFIED:
            raise Conflict("Only a classified cell of a signed smear can be a reference.")
        if pinned().filter(cell=cell).exists():
            return
        if pinned().filter(label=label).count() >= MOST_A_CLASS:
            raise Conflict(f"“{label.text}” already has {MOST_A_CLASS} reference cells. Unpin one first.")
        Reference.objects.update_or_create(cell=cell, defaults={"label": label, "by": by.username})
        trail.record(by, "reference.pinned", f"Pinned {cell} as a reference: {label.text}", smear=smear.pk)


@transaction.atomic
def unpin(cell: Cell, *, by: User) -> None:
    require(by, Act.PIN)
    if Reference.objects.filter(cell=cell).delete()[0]:
        trail.record(by, "reference.unpinned", f"Unpinned the reference {cell}", smear=cell.smear_id)
