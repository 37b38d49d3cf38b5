"""A cell's size, from its outlines alone."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike


def measure(outline: ArrayLike, nucleus: Sequence[ArrayLike], microns_per_pixel: float) -> dict[str, float]:
    """Of [n, 2] outlines in pixels. The diameter is that of a disc of the same area."""
    cell, *lobes = (cv2.contourArea(np.asarray(ring, np.int32)) * microns_per_pixel**2 for ring in (outline, *nucleus))
    return {
        "diameter_um": round(2 * math.sqrt(cell / math.pi), 1),
        "area_um2": round(cell, 1),
        "nucleus_area_um2": round(math.fsum(lobes), 1),
    }
