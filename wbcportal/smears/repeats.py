"""The cells that several of a smear's images show. One view of each stays in the result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from django.db.models import QuerySet

from analysis.labels import Label
from analysis.repeats import View, same_cells, to_drop
from wbcportal.audit import trail
from wbcportal.smears.models import Cell, Fingerprint, Image, Kind, Mark, Smear
from wbcportal.smears.readings import found_cells, live_cells, selected_images, standing


def find(smear: Smear, meanwhile: Callable[[], None]) -> list[list[int]]:
    """The ids of the views of each such cell. This is the slow part, and needs no lock."""
    ids, images, fingerprints = _fingerprints(found_cells(smear).filter(distinct=False))
    return [[ids[index] for index in cell] for cell in same_cells(fingerprints, images, meanwhile)]


def settle(smear: Smear, cells: Sequence[Sequence[int]]) -> None:
    """Choose the view that stands for each of the cells that `find` gave. Call this with the smear locked."""
    rows = found_cells(smear).filter(distinct=False).select_related("prediction", "fingerprint").defer("rings")
    known, selected = rows.in_bulk([pk for cell in cells for pk in cell]), selected_images(smear)
    now: dict[int, int] = {}
    for cell in cells:
        views = {_view(known[pk], known, selected): known[pk] for pk in cell if pk in known}
        for view, instead in to_drop(list(views)).items():
            now[views[view].pk] = views[instead].pk
            _hand_on_marks(views[view], views[instead])
    before = dict(smear.cells.exclude(repeats=None).values_list("pk", "repeats"))
    changed = [Cell(pk=pk, repeats_id=now.get(pk)) for pk in before | now if before.get(pk) != now.get(pk)]
    if changed:
        Cell.objects.bulk_update(changed, ["repeats"], batch_size=200)
        after = {
            "dropped_cells": [cell.pk for cell in changed if cell.repeats_id],
            "restored_cells": [cell.pk for cell in changed if not cell.repeats_id],
        }
        summary = "Compared the images, so that each cell counts once"
        trail.record(trail.ANALYSIS, "cell.repeated", summary, smear=smear.pk, after=after)


def counted_elsewhere(fingerprint: bytes, image: Image) -> Cell | None:
    """The cell of another image that is this one."""
    others = live_cells(image.smear).filter(image__selected=False).exclude(image=image)
    others = others.exclude(image__kind=Kind.REGION, image__original=image.original_id)
    ids, _, fingerprints = _fingerprints(others)
    twins = same_cells([fingerprint, *fingerprints], [True] + [False] * len(ids)) if fingerprint else []
    twin = others.get(pk=ids[max(twins[0]) - 1]) if twins else None
    return twin if twin and standing(twin).counted else None


def _fingerprints(cells: QuerySet[Cell]) -> tuple[list[int], list[int], list[bytes]]:
    """A slide's regions share no cell, so they go as one image."""
    columns = ("cell", "cell__image", "cell__image__kind", "cell__image__original", "pixels")
    rows = list(Fingerprint.objects.filter(cell__in=cells).values_list(*columns))
    images = [-original if kind == Kind.REGION else image for _, image, kind, original, _ in rows]
    return [row[0] for row in rows], images, [bytes(row[-1]) for row in rows]


def _view(cell: Cell, known: dict[int, Cell], selected: set[int]) -> View:
    assert cell.prediction
    # A person who overrules the machine on a cell overrules its dropped views too. Only a new view asks again.
    reading, instead = standing(cell, selected), known.get(cell.repeats_id or 0)
    if instead and instead.label:
        reading = replace(reading, label=Label(instead.label), possible_blast=False)
    reviewed = not cell.repeats_id and bool(cell.label or cell.marks or cell.added)
    return View(bytes(cell.fingerprint.pixels), reading, cell.prediction.confidence, reviewed)


def _hand_on_marks(dropped: Cell, kept: Cell) -> None:
    if dropped.marks:
        marks = {*dropped.marks.split(), *kept.marks.split()}
        kept.marks, dropped.marks = " ".join(mark for mark in Mark if mark in marks), ""
        kept.version += 1
        Cell.objects.bulk_update([dropped, kept], ["marks", "version"])
