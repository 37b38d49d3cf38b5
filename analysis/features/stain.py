"""How deeply and in what hue each part of a cell is stained."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.features.first_order import quantiles
from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import GLASS, Mask, Plane, Rgb

_FLARE = 40  # levels; cameras differ most in how black their black is, which plain density would magnify
_DENSITY = np.log((GLASS + _FLARE) / (np.arange(256) + _FLARE)).astype(np.float32)
_SHELLS = np.array([0.4, 0.8, 1.4, 2.4])  # µm in from an edge


@dataclass(frozen=True, eq=False)
class Dyes:
    """A cell's colour as three planes that hardly change with the strength of the stain."""

    depth: Plane  # mean optical density, where the nucleus's is 1
    blue: Plane  # red light absorbed beyond green, as a share of the density: high in the cytoplasm of blasts
    orange: Plane  # the same for blue light: high in haemoglobin and in eosinophils' granules

    @classmethod
    def of(cls, densities: Plane, nucleus: Mask) -> "Dyes":
        """From optical densities, [h, w, 3]."""
        red, green, blue = cv2.split(densities)
        mean = (red + green + blue) / 3
        level = max(cv2.mean(mean, nucleus.view(np.uint8))[0], 0.15)
        floor = mean.clip(min=0) + np.float32(0.12 * level)
        return cls((mean / level).astype(np.float32), (red - green) / floor, (blue - green) / floor)

    @property
    def planes(self) -> tuple[Plane, Plane, Plane]:
        return self.depth, self.blue, self.orange


def softened_density(balanced: Rgb) -> Plane:
    """Optical density, [h, w, 3], as if a little stray light lay over the image."""
    return np.asarray(cv2.LUT(balanced, _DENSITY), np.float32)


def mean_colour(densities: Plane, region: Mask) -> Vector:
    """The logarithm of a region's mean density, and its two hues as in `Dyes`."""
    red, green, blue = cv2.mean(densities, region.view(np.uint8))[:3]
    mean = max((red + green + blue) / 3, 0) + 0.05
    return joined(np.log(mean), (red - green) / mean, (blue - green) / mean)


def spread(dyes: Dyes, region: Mask) -> Vector:
    """Each plane's quantiles about its median, and how the planes vary together: whether dark spots are red or blue."""
    values = np.array([plane[region] for plane in dyes.planes])
    ranks = np.array([quantiles(row) for row in values])
    values -= ranks[:, 2:3]
    products = values @ values.T + 1e-3 * np.eye(3)
    scale = np.sqrt(products.diagonal())
    gaps = np.abs(np.delete(ranks, 2, axis=1) - ranks[:, 2:3])
    return joined(ranks[:, 2], np.log(gaps + 0.015), (products / np.outer(scale, scale))[[0, 0, 1], [1, 2, 2]])


def profile(dyes: Dyes, region: Mask, whole: Mask, pixel: float) -> Vector:
    """Each plane in shells of a region, from the edge of `whole` inwards, against the region's mean."""
    shells = np.searchsorted(_SHELLS / pixel, cv2.distanceTransform(whole.view(np.uint8), cv2.DIST_L2, 3)[region])
    sizes = np.bincount(shells, minlength=len(_SHELLS) + 1) + 10  # a thin shell is drawn towards the mean
    values = [plane[region] for plane in dyes.planes]
    return joined(*(np.bincount(shells, v - v.sum() / max(len(v), 1), len(sizes)) / sizes for v in values))
