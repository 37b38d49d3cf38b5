"""Saving what a run found. Cells found before keep their ids, and with them people's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis import results
from wbcportal.smears import packing
from wbcportal.smears.models import Cell, Embedding, Image, Prediction, Run, Sheet

SAME_CELL = 0.5  # of the smaller box


@dataclass(frozen=True)
class Found:
    """A cell, and where its gallery picture is."""

    cell: results.Cell
    sheet: Sheet
    slot: int
    tile_side: float


def match(old: Sequence[Sequence[int]], new: Sequence[Sequence[int]]) -> dict[int, int]:
    """Which new box is which old one, one to one, the best overlap first."""
    if not old or not new:
        return {}
    a, b = np.array(new, float)[:, None], np.array(old, float)[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    area_a, area_b = ((box[..., 2:] - box[..., :2]).prod(-1).clip(1) for box in (a, b))
    union = area_a + area_b - shared
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    candidates = np.argwhere(shared >= SAME_CELL * np.minimum(area_a, area_b)).tolist()
    for i, j in sorted(candidates, key=lambda at: -shared[*at] / union[*at]):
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
                cell.box, cell.superseded = [int(edge) for edge in find.cell.box], not run.primary
                cell.prediction_id = None
                cell.rings = packing.pack_rings([find.cell.outline, *find.cell.nucleus], find.cell.box)
                cell.sheet, cell.slot, cell.tile_side = find.sheet, find.slot, find.tile_side
            pairs.append((cell, find.cell))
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
    # An upsert, which is several times as fast as bulk_update.
    Cell.objects.bulk_create(
        [cell for cell, _ in pairs],
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["box", "rings", "sheet", "slot", "tile_side", "superseded", "prediction", "opinion"],
    )
