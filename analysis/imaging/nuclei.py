"""Nuclear stain by the colour k-means of EMC-SVM (Sajjad et al. 2016): unsharp mask, HSI, four clusters."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.colour import density, hsi_points

_STAINED = 0.12  # the green density above which a pixel is not glass
_SAMPLES = 200  # pixels drawn for each starting cluster
_SURELY_PURPLE = 1.1  # no red cell has this tint, so it caps the floor in a view with none


@dataclass(frozen=True, eq=False)
class Stain:
    nuclear: Mask  # the most purple cluster, if it stands out from the red cells
    leukocytic: Mask  # every cluster that stands out: pale nuclei and blue cytoplasm too


def unsharp(pixels: Rgb, sigma: float = 1.0, amount: float = 0.5) -> Rgb:
    """Gaussian unsharp mask; `sigma` is in pixels."""
    soft = cv2.GaussianBlur(pixels, (0, 0), sigma)
    return np.asarray(cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0), np.uint8)


def find_stain(balanced: Rgb) -> Stain:
    """Which pixels of a white-balanced image belong to white cells. Platelets and stain deposit are among them.

    The paper clusters all pixels from a random start. Nuclei can be a thousandth of a field and then get no cluster,
    so here glass, red cells, pale purple and deep purple each give a starting centre and an equal share of the sample.
    """
    green = density(balanced[..., 1])
    # Haemoglobin absorbs green and blue alike, while stained chromatin lets blue through.
    tint, stained = (green - density(balanced[..., 2])).ravel(), green.ravel() > _STAINED
    inner = (green > 0.8 * cv2.dilate(green, np.ones((3, 3), np.uint8))).ravel()  # a cell's rim is part glass
    nuclear, leukocytic = np.zeros(green.shape, bool), np.zeros(green.shape, bool)
    if not stained.any():
        return Stain(nuclear, leukocytic)
    typical = _spread(np.flatnonzero(stained & inner), 2000)
    margin = min(0.1, 0.3 * _quantile(green.ravel()[typical], 0.3))  # a pale stain has smaller differences
    floor = _purple_floor(tint[typical], margin)
    purple = np.flatnonzero(stained & (tint > floor))
    if not len(purple):
        return Stain(nuclear, leukocytic)
    deep = tint[purple] >= (floor + _quantile(tint[_spread(purple, 2000)], 0.9)) / 2
    strata = (np.flatnonzero(~stained), typical[tint[typical] <= floor], purple[~deep], purple[deep])
    sample = np.array([_spread(stratum, _SAMPLES) for stratum in strata if len(stratum)])
    colours = unsharp(balanced).reshape(-1, 3)
    points = hsi_points(colours[sample])
    centres = k_means(points.reshape(-1, 3), points.mean(axis=1))
    members = nearest(points.reshape(-1, 3), centres)
    sizes = np.bincount(members, minlength=len(centres)).clip(min=1)
    tints = np.bincount(members, tint[sample.ravel()], len(centres)) / sizes
    clusters = nearest(hsi_points(colours[purple]), centres)
    leukocytic.ravel()[purple] = tints[clusters] > floor
    nuclear.ravel()[purple] = clusters == tints.argmax()
    return Stain(nuclear & leukocytic, leukocytic)


def k_means(points: Plane, centres: Plane, rounds: int = 4) -> Plane:
    """Lloyd's iterations over [n, d] points from [k, d] starting centres, so the result is repeatable."""
    for _ in range(rounds):
        members = (nearest(points, centres) == np.arange(len(centres))[:, None]).astype(np.float32)
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
    return centres


def nearest(points: Plane, centres: Plane) -> NDArray[np.intp]:
    """The index of each point's centre."""
    return (points @ centres.T - (centres * centres).sum(axis=1) / 2).argmax(axis=1)


def _purple_floor(tints: Plane, margin: float) -> float:
    """The tint that red cells stay under. They are sought from below, since blasts may well outnumber them."""
    red_cells = _quantile(tints, 0.12)
    for _ in range(3):
        floor = 1.5 * max(red_cells, 0) + margin
        red_cells = _quantile(tints[tints <= floor], 0.55)
    return min(floor, _SURELY_PURPLE)


def _quantile(values: Plane, share: float) -> float:
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def _spread(values: NDArray, count: int) -> NDArray:
    """`count` values at even steps, repeated if there are fewer."""
    return values[np.arange(count) * len(values) // count]
