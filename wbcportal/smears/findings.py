"""Saving what a run found. Cells found before keep their ids, and with them people's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis import results
from wbcportal.smears import packing
from wbcportal.smears.models import Cell, Embedding, Fingerprint, Image, Prediction, Run, Sheet

SAME_CELL = 0.5  # the overlap from which two boxes are one cell


@dataclass(frozen=True)
class Found:
    """A cell, and where its gallery picture is."""

    cell: results.Cell
    sheet: Sheet
    slot: int
    tile_side: float


def _overlaps(old: Sequence[Sequence[int]], new: Sequence[Sequence[int]]) -> tuple[NDArray, NDArray]:
    """[new, old]: the area that two boxes share, over that of the smaller and over that of both."""
    a, b = np.array(new, float)[:, None], np.array(old, float)[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    area_a, area_b = ((box[..., 2:] - box[..., :2]).prod(-1).clip(1) for box in (a, b))
    return shared / np.minimum(area_a, area_b), shared / (area_a + area_b - shared)


def double_of(box: Sequence[int], image: Image) -> Cell | None:
    """The known cell that a new box on an image would count a second time."""
    cells = list(image.cells.select_related("prediction").order_by("pk"))
    if not cells:
        return None
    overlaps = dict(zip(cells, _overlaps([cell.box for cell in cells], [box])[1][0], strict=True))
    doubles = [cell for cell in cells if overlaps[cell] >= SAME_CELL]
    return max(doubles, key=lambda cell: (cell.in_result, overlaps[cell]), default=None)


def match(old: Sequence[Sequence[int]], new: Sequence[Sequence[int]]) -> dict[int, int]:
    """Which new box is which old one, one to one, the best overlap first."""
    if not old or not new:
        return {}
    of_smaller, of_both = _overlaps(old, new)
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    candidates = np.argwhere(of_smaller >= SAME_CELL).tolist()
    for i, j in sorted(candidates, key=lambda at: -of_both[*at]):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _identify(cells: list[Cell], finds: list[Found]) -> dict[int, Cell]:
    """Which find is which known cell. One in the result goes first, or it would be counted beside its double."""
    same: dict[int, Cell] = {}
    for tier in ([c for c in cells if c.in_result], [c for c in cells if not c.in_result]):
        left = [index for index in range(len(finds)) if index not in same]
        pairs = match([cell.box for cell in tier], [finds[index].cell.box for index in left])
        same |= {left[new]: tier[old] for new, old in pairs.items()}
    return same


def save_findings(run: Run, found: dict[Image, list[Found]]) -> None:
    """Call this with the smear locked.

    A primary run replaces the cells' outlines and predictions. A second opinion is only noted beside them, and
    a cell that it alone finds stays out of the result until a person labels it.
    """
    cells = Cell.objects.filter(image__in=found)
    cells.update(opinion=None, **{"superseded": True} if run.primary else {})
    earlier = defaultdict(list)
    for cell in cells.order_by("pk"):
        earlier[cell.image_id].append(cell)

    pairs: list[tuple[Cell, results.Cell]] = []
    for image, finds in found.items():
        same = _identify(earlier[image.pk], finds)
        for index, find in enumerate(finds):
            cell = same.get(index) or Cell(smear_id=image.smear_id, image=image, superseded=True)
            if run.primary or not cell.in_result:
                _place(cell, find)
                cell.superseded = not run.primary
            pairs.append((cell, find.cell))
    _save(run, pairs)


def save_addition(run: Run, image: Image, find: Found) -> Cell:
    """A cell that a person pointed at. It is no part of the machine's own answer until an analysis finds it too."""
    cell = Cell(smear_id=image.smear_id, image=image, superseded=True, added=True, version=0)
    _place(cell, find)
    _save(run, [(cell, find.cell)])
    return cell


def _place(cell: Cell, find: Found) -> None:
    cell.box, cell.prediction_id = [int(edge) for edge in find.cell.box], None
    cell.rings = packing.pack_rings([find.cell.outline, *find.cell.nucleus], find.cell.box)
    cell.sheet, cell.slot, cell.tile_side = find.sheet, find.slot, find.tile_side


def _save(run: Run, pairs: list[tuple[Cell, results.Cell]]) -> None:
    Cell.objects.bulk_create(cell for cell, _ in pairs if not cell.pk)
    predictions = Prediction.objects.bulk_create(
        Prediction(
            run=run,
            cell=cell,
            label=seen.label,
            confidence=seen.confidence,
            counted=seen.counted,
            possible_blast=seen.possible_blast,
            apl_score=seen.apl_score,
            probabilities=packing.pack_floats(seen.probabilities),
        )
        for cell, seen in pairs
    )
    embeddings = []
    for (cell, seen), prediction in zip(pairs, predictions, strict=True):
        cell.prediction_id = cell.prediction_id or prediction.pk
        cell.opinion = None if run.primary else prediction
        if seen.embedding is not None:
            embeddings.append(Embedding(prediction=prediction, vector=packing.pack_floats(seen.embedding)))
    Embedding.objects.bulk_create(embeddings)
    placed = [
        (cell, seen) for (cell, seen), new in zip(pairs, predictions, strict=True) if cell.prediction_id == new.pk
    ]
    Fingerprint.objects.bulk_create(
        [Fingerprint(cell=cell, pixels=seen.fingerprint) for cell, seen in placed if seen.fingerprint],
        update_conflicts=True,
        unique_fields=["cell"],
        update_fields=["pixels"],
    )
    # An upsert, which is several times as fast as bulk_update.
    Cell.objects.bulk_create(
        [cell for cell, _ in pairs],
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["box", "rings", "sheet", "slot", "tile_side", "superseded", "prediction", "opinion"],
    )
