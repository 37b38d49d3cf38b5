"""Setting what the pipeline found in an image against that image's truth."""

import math
from collections.abc import Sequence
from dataclasses import replace

from analysis.datasets import Sample
from analysis.evaluation.masks import paint, read_mask
from analysis.evaluation.overlap import dice, match_boxes
from analysis.evaluation.records import Detection, Outcome
from analysis.labels import UNREPORTED, Label
from analysis.pipeline import ImageResult
from analysis.results import Box, Cell, Layout


def compare(sample: Sample, image: ImageResult, labels: Sequence[Label]) -> Outcome:
    """`labels` is the order of each cell's probabilities. Raises DatasetError for a mask that cannot be used."""
    cells = [replace(cell, embedding=None) for cell in image.cells]  # they are kept until the whole set is scored
    nucleated = [cell for cell in cells if cell.label not in UNREPORTED]
    size = (image.survey.width, image.survey.height) if image.survey else None
    detection = subject = cell_dice = nucleus_dice = None
    if sample.boxes is not None:
        detection, subject = _boxed(sample.boxes, nucleated)
    elif size:
        as_field = image.calibration is not None and image.calibration.layout == Layout.FIELDS
        subject = _central(sample, cells, size, as_field)
    if sample.mask:
        body, nucleus = read_mask(sample.mask, size)
        found = paint(nucleated if sample.kind == "field" else [subject] if subject else [], body.shape)
        cell_dice, nucleus_dice = dice(body, found[0]), dice(nucleus, found[1])
    return Outcome(
        sample=sample,
        status=image.status,
        message=image.message,
        calibration=image.calibration,
        cells=cells,
        subject=subject,
        probabilities=dict(zip(labels, subject.probabilities.tolist(), strict=True)) if subject else {},
        screen=image.screen,
        cell_dice=cell_dice,
        nucleus_dice=nucleus_dice,
        detection=detection,
    )


def _boxed(boxes: Sequence[Box], cells: Sequence[Cell]) -> tuple[Detection, Cell | None]:
    """The detection, and the cell in the largest box. A cut cell that is not counted may be boxed or not."""
    pairs = match_boxes(boxes, [cell.box for cell in cells])
    detection = Detection(
        found=len(pairs),
        missed=[box for index, box in enumerate(boxes) if index not in pairs],
        false=[cell.box for index, cell in enumerate(cells) if cell.counted and index not in pairs.values()],
        counted=sum(cell.counted for cell in cells),
    )
    areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes]
    largest = areas.index(max(areas)) if areas else None
    return detection, cells[pairs[largest]] if largest in pairs else None


def _central(sample: Sample, cells: Sequence[Cell], size: tuple[int, int], as_field: bool) -> Cell | None:
    """The counted cell nearest the middle, unless that is a neighbour of the labelled one."""
    width, height = size
    counted = [cell for cell in cells if cell.counted]
    # Class folders often hold camera views with their one white cell anywhere.
    alone = as_field and len(counted) == 1 and sample.label not in UNREPORTED
    if sample.kind == "cell" and not alone:
        counted = [
            cell
            for cell in counted
            if all(cell.box[axis] < 0.6 * size[axis] and cell.box[axis + 2] > 0.4 * size[axis] for axis in (0, 1))
        ]
    return min(counted, key=lambda cell: math.dist(cell.outline.mean(axis=0), (width / 2, height / 2)), default=None)
