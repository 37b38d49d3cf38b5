"""The seven histogram features of CSRS (Ashour 2021, equations 10 to 14)."""

import numpy as np
from numpy.typing import NDArray

from analysis.features.vectors import Vector, joined

NAMES = ("mean", "variance", "skewness", "kurtosis", "energy", "entropy", "peak location")
_LEVELS = np.arange(256) / 255
_SPAN = 5  # bins


def smoothed(levels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The share of the pixels at each of the 256 levels, under a moving average."""
    counts = np.bincount(levels.ravel(), minlength=256)  # summed as whole numbers, so that rounding makes no peaks
    return np.convolve(counts, np.ones(_SPAN), "same") / (_SPAN * max(levels.size, 1))


def histogram_features(levels: NDArray[np.uint8]) -> Vector:
    """In the order of NAMES, with levels scaled to 0 to 1. Skewness and kurtosis are plain central moments (eq. 11)."""
    shares = _shares(levels)
    mean, present = shares @ _LEVELS, shares[shares > 0]
    central = [shares @ (_LEVELS - mean) ** order for order in (2, 3, 4)]
    return joined(mean, central, shares @ shares, -present @ np.log(present), _LEVELS[smoothed(levels).argmax()])


def _shares(levels: NDArray[np.uint8]) -> NDArray[np.float64]:
    return np.bincount(levels.ravel(), minlength=256) / max(levels.size, 1)
