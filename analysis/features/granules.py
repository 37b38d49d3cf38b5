"""Granules, vacuoles, chromatin clumps and nucleoli: spots of each size, darker or paler than what surrounds them."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from analysis.features.first_order import moments
from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane


def spots(plane: Plane, region: Mask, sigmas: Sequence[float]) -> Vector:
    """For each octave between the `sigmas` (pixels): the logarithm of its contrast, its skewness and its kurtosis.

    Smoothing takes in only the region's own pixels, so its edge is no spot.
    """
    weighted = cv2.merge([plane * region, region.astype(np.float32)])
    places = np.flatnonzero(region)
    levels: list[np.ndarray] = []
    for sigma in sigmas:
        sums = cv2.GaussianBlur(weighted, (2 * round(2 * sigma) + 1,) * 2, sigma).reshape(-1, 2).take(places, axis=0)
        levels.append(sums[:, 0] / sums[:, 1])
    _, contrast, skewness, kurtosis = np.array([moments(fine - coarse) for fine, coarse in pairwise(levels)]).T
    return joined(np.log(contrast + 0.002), np.arcsinh(skewness), np.log1p(kurtosis))
