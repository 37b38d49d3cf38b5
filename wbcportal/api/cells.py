"""Cells as the API gives them: plain dicts, since a serializer would take most of a large smear's request."""

from typing import Any

from analysis.features.sizes import measure
from wbcportal.smears import opinions, packing
from wbcportal.smears.models import Cell, Prediction, Run, Sheet, Smear
from wbcportal.smears.readings import reviewable_cells, standing


def cells_of(smear: Smear) -> list[dict[str, Any]]:
    """Those in the result, and those that only a second opinion found."""
    runs, sheets = smear.runs.in_bulk(), smear.sheets.in_bulk()
    consulted = set(smear.images.exclude(second_run=None).values_list("pk", flat=True))
    cells = reviewable_cells(smear).select_related("prediction", "opinion")
    latest = {run.primary: run.labels for run in sorted(runs.values(), key=lambda run: run.pk)}
    shared = opinions.shared_families(*latest.values()) if consulted else set()
    scales = dict(smear.images.filter(problem="").values_list("pk", "calibration__microns_per_pixel"))
    described = []
    for cell in cells.order_by("pk"):
        assert cell.prediction
        first = None if cell.superseded else cell.prediction
        disputed = cell.image_id in consulted and opinions.disagree(first, cell.opinion, shared)
        if cell.in_result or disputed:
            opinion = {"opinion": _name(cell.opinion), "disputed": disputed}
            described.append(
                _describe(cell, cell.prediction, runs, sheets[cell.sheet_id], scales.get(cell.image_id)) | opinion
            )
    return described


def _name(prediction: Prediction | None) -> dict[str, Any] | None:
    return {"label": prediction.label, "possible_blast": prediction.possible_blast} if prediction else None


def _describe(
    cell: Cell, prediction: Prediction, runs: dict[int, Run], sheet: Sheet, scale: float | None
) -> dict[str, Any]:
    outline, *nucleus = packing.unpack_rings(cell.rings, cell.box)
    chances = zip(runs[prediction.run_id].labels, packing.unpack_floats(prediction.probabilities), strict=True)
    suggested = not cell.in_result
    reading = standing(cell)
    return {
        "id": cell.pk,
        "version": cell.version,
        "image": cell.image_id,
        "box": cell.box,
        "outline": outline,
        "nucleus": nucleus,
        "measurements": scale and measure(outline, nucleus, scale),
        "label": reading.label,
        "labelled_by": cell.labelled_by if cell.label else None,
        "predicted": prediction.label,
        "confidence": round(prediction.confidence, 3),
        "guesses": [[label, round(p, 3)] for label, p in sorted(chances, key=lambda pair: -pair[1])[:3]],
        "counted": reading.counted and not suggested,
        "possible_blast": reading.possible_blast and not suggested,
        "suggested": suggested,
        "tile": {
            "sheet": str(sheet.pk),
            "slot": cell.slot,
            "columns": sheet.columns,
            "rows": sheet.rows,
            "side": cell.tile_side,
        },
    }
