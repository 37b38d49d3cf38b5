"""The three-level discrete wavelet transform of EMC-SVM (Sajjad 2016, section II.C)."""

from dataclasses import dataclass

import cv2
import numpy as np
import pywt

from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane

LEVELS = 3
BLOCK = 2**LEVELS  # a plane's sides should be multiples of this


@dataclass(frozen=True, eq=False)
class Bands:
    approximation: Plane  # LL at level 3, in the plane's own units
    details: list[tuple[Plane, Plane, Plane]]  # LH, HL and HH of each level, finest first


def decompose(plane: Plane, wavelet: str) -> Bands:
    details = []
    for _ in range(LEVELS):
        plane, bands = pywt.dwt2(plane, wavelet, mode="periodization")
        details.append(bands)
    return Bands(plane / BLOCK, details)


def covered(region: Mask, band: Plane) -> Plane:
    """How much of each coefficient's block of pixels lies in the region."""
    return np.asarray(cv2.resize(region.astype(np.float32), band.shape[::-1], interpolation=cv2.INTER_AREA), np.float32)


def energies(bands: Bands, region: Mask) -> Vector:
    """The logarithm of the mean size of a region's details, at each level."""
    means = []
    for horizontal, vertical, diagonal in bands.details:
        weights = covered(region, diagonal) ** 3  # a block that straddles the edge measures the edge
        means.append((np.sqrt(horizontal**2 + vertical**2 + diagonal**2) * weights).sum() / (weights.sum() + 0.1))
    return np.log(joined(means) + 0.005)
