"""Comparing places: Dice between masks, and pairing found boxes with true ones."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from analysis.imaging.arrays import Mask
from analysis.results import Box

# People draw a box loosely, and a tight box around the same cell can cover under half of it.
LEAST_OVERLAP = 0.3


def dice(truth: Mask, found: Mask) -> float | None:
    """2|A ∩ B| / (|A| + |B|), or None if both are empty."""
    total = np.count_nonzero(truth) + np.count_nonzero(found)
    return float(2 * np.count_nonzero(truth & found) / total) if total else None


def match_boxes(truth: Sequence[Box], found: Sequence[Box]) -> dict[int, int]:
    """The index in `found` for each index in `truth` that has one: as many pairs as can be, then the closest.

    A pair needs an intersection over union of LEAST_OVERLAP, and no box is in two pairs.
    """
    one, other = np.reshape(truth, (-1, 1, 4)), np.reshape(found, (1, -1, 4))
    sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    shared = sides.clip(min=0).prod(axis=-1)
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (one, other))
    overlap = shared / np.maximum(areas - shared, 1)
    worth = np.where(overlap >= LEAST_OVERLAP, len(truth) + overlap, 0)
    rows, columns = linear_sum_assignment(worth, maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if worth[row, column]}
