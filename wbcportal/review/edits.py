"""A reviewer's edits. Each carries an id, so that it can be sent again, and the versions that its sender saw."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet

from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.smears import observations
from wbcportal.smears.changes import Conflict, locked, reviewing
from wbcportal.smears.models import Cell, Edit, Mark, Smear
from wbcportal.smears.readings import live_cells, reviewable_cells, standing

MOST_PRINTED = 12
MOST_COMMENTS = 50


class Overtaken(Conflict):
    """Someone else changed the same thing first."""

    def __init__(self, names: Iterable[str], what: str) -> None:
        self.names = sorted({name or "someone" for name in names})
        super().__init__(f"Meanwhile {' and '.join(self.names)} changed {what}.")


def once(smear: Smear, edit: UUID, asked: list[Any], apply: Callable[[Smear], list[int]], *, by: User) -> Smear:
    """Apply an edit, unless it has been already. `apply` gives the ids of the cells that it changed."""
    require(by, Act.REVIEW)
    digest = hashlib.sha256(trail.canonical([smear.pk, *asked]).encode()).hexdigest()
    with locked(smear.pk) as smear:
        if applied := Edit.objects.filter(pk=edit).first():
            if applied.digest != digest:
                raise Conflict("This id was used for another edit.")
            return smear
        with reviewing(smear, by=by) as smear:
            cells = apply(smear)
        smear.edits.create(id=edit, digest=digest, revision=smear.revision, cells=cells)
    return smear


def relabel(smear: Smear, seen: Mapping[int, int], label: Label | None, *, edit: UUID, by: User) -> Smear:
    """Give cells a reviewer's label, or with None hand them back to the machine's.

    `seen` maps each cell's id to the version that the reviewer saw. Raises Conflict if one has changed since.
    """

    def apply(smear: Smear) -> list[int]:
        cells = _take(reviewable_cells(smear), seen, by)
        before = _names(cells)
        Cell.objects.filter(pk__in=seen).update(label=label or "", labelled_by=by.username)
        for cell in cells:
            cell.label = label or ""
        which = _some(cells)
        summary = f"Labelled {which}: {label.text}" if label else f"Gave {which} the machine's label again"
        trail.record(by, "cell.relabelled", summary, smear=smear.pk, before=before, after=_names(cells))
        return list(seen)

    return once(smear, edit, [sorted(seen.items()), label], apply, by=by)


def set_mark(smear: Smear, seen: Mapping[int, int], mark: Mark, on: bool, *, edit: UUID, by: User) -> Smear:
    """Give cells an attribute or choose them for the report, or take that back."""

    def apply(smear: Smear) -> list[int]:
        cells = _take(live_cells(smear), seen, by)
        before = {f"cell {cell.pk}": cell.marks.split() for cell in cells}
        for cell in cells:
            cell.marks = " ".join(each for each in Mark if (on if each is mark else each in cell.marks.split()))
        for marks in {cell.marks for cell in cells}:
            Cell.objects.filter(pk__in=[cell.pk for cell in cells if cell.marks == marks]).update(marks=marks)
        if live_cells(smear).filter(marks__contains=Mark.PRINTED).count() > MOST_PRINTED:
            raise ValidationError({"cells": f"A report prints at most {MOST_PRINTED} cells."})
        summary = f"{'Marked' if on else 'Unmarked'} {_some(cells)}: {mark.label}"
        after = {f"cell {cell.pk}": cell.marks.split() for cell in cells}
        trail.record(by, "cell.marked", summary, smear=smear.pk, before=before, after=after)
        return list(seen)

    return once(smear, edit, [sorted(seen.items()), mark, on], apply, by=by)


def observe(smear: Smear, name: str, value: Any, version: int, *, edit: UUID, by: User) -> Smear:
    """Set one of `smears.observations`, or with None withdraw it. `version` is 0 for one that was never set."""
    value, summary = observations.checked(name, value)

    def apply(smear: Smear) -> list[int]:
        row, _ = smear.observations.get_or_create(name=name)
        if row.version != version:
            raise Overtaken([row.by], "this")
        title = name.partition(".")[0]
        trail.record(by, "smear.observed", summary, smear=smear.pk, before={title: row.value}, after={title: value})
        row.value, row.version, row.by = value, version + 1, by.username
        row.save()
        if len(observations.Observed.of(smear).comments) > MOST_COMMENTS:
            raise ValidationError({"value": f"A smear takes at most {MOST_COMMENTS} comments."})
        return []

    return once(smear, edit, [name, value, version], apply, by=by)


def _take(candidates: QuerySet[Cell], seen: Mapping[int, int], by: User) -> list[Cell]:
    """The cells as they were, now moved on to their next version."""
    cells = list(candidates.filter(pk__in=seen).select_related("prediction").defer("rings", "box").order_by("pk"))
    if len(cells) < len(seen):
        raise Conflict("Some of these cells are no longer part of this smear. Nothing was changed.")
    if others := [cell.changed_by for cell in cells if cell.version != seen[cell.pk]]:
        raise Overtaken(others, "this cell" if len(seen) == 1 else "some of these cells")
    Cell.objects.filter(pk__in=seen).update(version=F("version") + 1, changed_by=by.username)
    return cells


def _names(cells: list[Cell]) -> dict[str, str]:
    readings = {f"cell {cell.pk}": standing(cell) for cell in cells}
    return {name: "possible blast" if each.possible_blast else each.label for name, each in readings.items()}


def _some(cells: list[Cell]) -> str:
    return "a cell" if len(cells) == 1 else f"{len(cells)} cells"
