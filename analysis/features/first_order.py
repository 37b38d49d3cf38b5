"""Statistics of a region's levels, whatever their arrangement."""

import numpy as np

from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane

_BINS = 8
_QUANTILES = np.array([0.03, 0.2, 0.5, 0.8, 0.97])


def moments(values: Plane) -> Vector:
    """The mean, standard deviation, skewness and kurtosis (3 for a normal distribution); zeros if there are none."""
    count = max(len(values), 1)
    mean = values.sum() / count
    apart = values - mean
    squares = apart * apart
    variance = float(squares.sum()) / count + 1e-10
    return joined(mean, variance**0.5, squares @ apart / count / variance**1.5, squares @ squares / count / variance**2)


def quantiles(values: Plane) -> Vector:
    """The values that 3, 20, 50, 80 and 97 in a hundred stay under; zeros if there are none."""
    if not len(values):
        return np.zeros(len(_QUANTILES), np.float32)
    return np.sort(values)[(_QUANTILES * len(values)).astype(int)]


def statistics(plane: Plane, region: Mask) -> Vector:
    """Mean, variance, standard deviation, regression slope, correlation, skewness, kurtosis, RMS and a histogram.

    These are Sajjad 2016's (section II.C), for levels of 0 to 1. The paper does not say what is regressed on what:
    here it is each pixel on its neighbour to the left or above.
    """
    values = plane[region]
    mean, deviation, skewness, kurtosis = moments(values)
    across, down = region[:, 1:] & region[:, :-1], region[1:] & region[:-1]
    before, after = joined(plane[:, :-1][across], plane[:-1][down]), joined(plane[:, 1:][across], plane[1:][down])
    (mean_before, spread_before), (mean_after, spread_after) = moments(before)[:2], moments(after)[:2]
    covariance = (before - mean_before) @ (after - mean_after) / max(len(before), 1)
    slope, correlation = covariance / (spread_before**2 + 1e-5), covariance / (spread_before * spread_after + 1e-5)
    histogram = np.bincount((values * _BINS).astype(int).clip(0, _BINS - 1), minlength=_BINS) / max(len(values), 1)
    rms = np.hypot(mean, deviation)
    return joined(mean, deviation**2, deviation, slope, correlation, skewness, kurtosis, rms, histogram)
