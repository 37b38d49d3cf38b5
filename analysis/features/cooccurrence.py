"""Texture from the grey-level co-occurrence matrix (GLCM)."""

import numpy as np

from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane

LEVELS = 16
_GAPS = np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS)).ravel() ** 2


def matrix(plane: Plane, region: Mask, distance: int = 1) -> np.ndarray:
    """[LEVELS, LEVELS] shares of the pairs, in four directions and both orders, that lie wholly inside the region.

    `plane` runs from 0 to 1, and `distance` is in pixels along each axis.
    """
    levels = np.where(region, (plane * LEVELS).clip(0, LEVELS - 1), LEVELS).astype(np.int16)  # one more level: outside
    early, late, every = slice(None, -distance), slice(distance, None), slice(None)
    directions = (
        (every, early, every, late),
        (early, every, late, every),
        (early, early, late, late),
        (early, late, late, early),
    )
    pairs = np.concatenate([(levels[a, b] * (LEVELS + 1) + levels[c, d]).ravel() for a, b, c, d in directions])
    counts = np.bincount(pairs, minlength=(LEVELS + 1) ** 2).reshape(LEVELS + 1, -1)[:-1, :-1]
    return (counts + counts.T) / max(2 * counts.sum(), 1)


def cooccurrence(plane: Plane, region: Mask, distance: int = 1) -> Vector:
    """Energy, entropy (bits), maximum probability, contrast and inverse difference moment (Sajjad 2016, II.C)."""
    shares = matrix(plane, region, distance).ravel()
    present = shares[shares > 0]
    return joined(
        shares @ shares, -present @ np.log2(present), shares.max(), shares @ _GAPS, shares @ (1 / (1 + _GAPS))
    )
