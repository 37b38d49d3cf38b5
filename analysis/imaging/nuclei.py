"""Nuclear stain by the colour k-means of EMC-SVM (Sajjad et al. 2016): unsharp mask, HSI, four clusters."""

from dataclasses import dataclass
from typing import Self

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


@dataclass(frozen=True, eq=False)
class _Tints:
    """How purple each pixel is: haemoglobin absorbs green and blue alike, while stained chromatin lets blue through."""

    tint: Plane
    stained: Mask
    purple: Mask  # stained, with a tint over the floor
    typical: NDArray[np.intp]  # a sample of the stained pixels, as flat indices
    floor: float = np.inf  # the tint that red cells stay under
    deep: float = np.inf  # and the one from which purple is nuclear

    @classmethod
    def of(cls, balanced: Rgb) -> Self:
        green, blue = density(balanced[..., 1]), density(balanced[..., 2])
        tint, stained = green - blue, green > _STAINED
        inner = green > 0.8 * cv2.dilate(green, np.ones((3, 3), np.uint8))  # a cell's rim is part glass
        if not len(typical := np.flatnonzero(stained & inner)):
            return cls(tint, stained, stained, typical)
        typical = _spread(typical, 2000)
        margin = min(0.1, 0.3 * _quantile(green.take(typical), 0.3))  # a pale stain has smaller differences
        floor = _purple_floor(tint.take(typical), margin)
        purple = stained & (tint > floor)
        deep = (floor + _quantile(_spread(tint[purple], 2000), 0.9)) / 2 if purple.any() else np.inf
        return cls(tint, stained, purple, typical, floor, deep)


def unsharp(pixels: Rgb, sigma: float = 1.0, amount: float = 0.5) -> Rgb:
    """Gaussian unsharp mask; `sigma` is in pixels."""
    soft = cv2.GaussianBlur(pixels, (0, 0), sigma)
    return np.asarray(cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0), np.uint8)


def rough_stain(balanced: Rgb) -> Stain:
    """White cells by their tint alone, which is enough to size them and to keep them apart from the red cells."""
    tints = _Tints.of(balanced)
    return Stain(tints.purple & (tints.tint >= tints.deep), tints.purple)


def find_stain(balanced: Rgb) -> Stain:
    """Which pixels of a white-balanced image belong to white cells. Platelets and stain deposit are among them.

    The paper clusters all pixels from a random start. Nuclei can be a thousandth of a field and then get no cluster,
    so here glass, red cells, pale purple and deep purple each give a starting centre and an equal share of the sample.
    """
    rough = _Tints.of(balanced)
    tint, purple, typical, floor = rough.tint.ravel(), np.flatnonzero(rough.purple), rough.typical, rough.floor
    nuclear, leukocytic = np.zeros_like(rough.purple), np.zeros_like(rough.purple)
    if not len(purple):
        return Stain(nuclear, leukocytic)
    deep = tint[purple] >= rough.deep
    strata = (np.flatnonzero(~rough.stained), typical[tint[typical] <= floor], purple[~deep], purple[deep])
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
