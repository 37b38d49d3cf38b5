"""Cells as the API gives them: plain dicts, since a serializer would take most of a large smear's request."""

from collections.abc import Collection
from typing import Any

from analysis.features.sizes import measure
from analysis.labels import Label
from wbcportal.audit.moments import one_moment
from wbcportal.smears import opinions, packing
from wbcportal.smears.models import Cell, Prediction, Run, Sheet, Smear
from wbcportal.smears.readings import found_cells, reviewable_cells, selected_images, standing


@one_moment()
def cells_of(smear: Smear, *, only: Collection[int] | None = None, shapes: bool = True) -> list[dict[str, Any]]:
    """Those in the result, and those that only a second opinion found. `shapes` are outlines and measurements."""
    cells = reviewable_cells(smear).select_related("prediction", "opinion").order_by("pk")
    rows = list((cells if only is None else cells.filter(pk__in=only)).defer(*() if shapes else ["rings"]))
    runs, sheets = smear.runs.in_bulk(), smear.sheets.in_bulk()
    consulted = set(smear.images.exclude(second_run=None).values_list("pk", flat=True))
    latest = {run.primary: run.labels for run in sorted(runs.values(), key=lambda run: run.pk)}
    shared = opinions.shared_families(*latest.values()) if consulted else set()
    scales = dict(smear.images.filter(problem="").values_list("pk", "calibration__microns_per_pixel")) if shapes else {}
    selected, described = selected_images(smear), []
    for cell in rows:
        assert cell.prediction
        first = None if cell.superseded and not cell.added else cell.prediction
        disputed = cell.image_id in consulted and opinions.disagree(first, cell.opinion, shared)
        if cell.in_result or disputed:
            described.append(
                _describe(cell, cell.prediction, runs, selected)
                | {"opinion": _name(cell.opinion), "disputed": disputed, "tile": tile_of(cell, sheets[cell.sheet_id])}
                | (_shape(cell, scales.get(cell.image_id)) if shapes else {})
            )
    return described


def repeats_of(smear: Smear) -> list[dict[str, Any]]:
    """The views that were dropped, because another image shows the same cell."""
    dropped = found_cells(smear).exclude(repeats=None).select_related("prediction", "sheet").defer("rings")
    return [
        {"id": cell.pk, "image": cell.image_id, "box": cell.box, "repeats": cell.repeats_id}
        | {"label": (reading := standing(cell)).label, "possible_blast": reading.possible_blast}
        | {"tile": tile_of(cell, cell.sheet)}
        for cell in dropped.order_by("pk")
    ]


def tile_of(cell: Cell, sheet: Sheet) -> dict[str, Any]:
    """Where the cell's picture is."""
    place = {"slot": cell.slot, "columns": sheet.columns, "rows": sheet.rows, "side": cell.tile_side}
    return {"smear": cell.smear_id, "sheet": str(sheet.pk)} | place


def _name(prediction: Prediction | None) -> dict[str, Any] | None:
    return {"label": prediction.label, "possible_blast": prediction.possible_blast} if prediction else None


def _shape(cell: Cell, scale: float | None) -> dict[str, Any]:
    outline, *nucleus = packing.unpack_rings(cell.rings, cell.box)
    return {"outline": outline, "nucleus": nucleus, "measurements": scale and measure(outline, nucleus, scale)}


def _describe(cell: Cell, prediction: Prediction, runs: dict[int, Run], selected: set[int]) -> dict[str, Any]:
    odds = dict(zip(runs[prediction.run_id].labels, packing.unpack_floats(prediction.probabilities), strict=True))
    suggested, reading = not cell.in_result, standing(cell, selected)
    return {
        "id": cell.pk,
        "version": cell.version,
        "image": cell.image_id,
        "box": cell.box,
        "label": reading.label,
        "labelled_by": cell.labelled_by if cell.label else None,
        "marks": cell.marks.split(),
        "added": cell.added,
        "predicted": prediction.label,
        "confidence": round(prediction.confidence, 3),
        "blast_odds": round(odds.get(Label.BLAST, 0), 3),
        "guesses": [[label, round(odds[label], 3)] for label in sorted(odds, key=odds.__getitem__, reverse=True)[:3]],
        "counted": reading.counted and not suggested,
        "selected": cell.image_id in selected,
        "possible_blast": reading.possible_blast and not suggested,
        "suggested": suggested,
    }
