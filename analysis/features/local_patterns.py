"""Local binary and ternary patterns, and the robust and discriminative forms that the AML screen uses.

Eight neighbours lie on a square of side 2·radius + 1, and bit b of a code is neighbour b, in order around it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane

Codes = NDArray[np.uint8]

_AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # rows and columns
_CODES = np.arange(256, dtype=np.uint8)
_UNIFORM = np.bitwise_count(_CODES ^ (_CODES << 1 | _CODES >> 7)) <= 2  # at most two changes around the circle


def _bins(keys: np.ndarray) -> Plane:
    """[codes, bins]: sums the uniform codes that share a key, and puts all other codes in one last bin."""
    bins = np.unique(np.where(_UNIFORM[: len(keys)], keys.astype(int), 256), return_inverse=True)[1]
    return np.eye(bins.max() + 1, dtype=np.float32)[bins]


_ONES = np.bitwise_count(_CODES)
# By whether turning the image should leave them unchanged: the bins of all codes, and of those under 128.
_WHOLE = {False: _bins(_CODES), True: _bins(_ONES)}  # 59 or 10 bins
_HALF = {False: _bins(_CODES[:128]), True: _bins(np.minimum(_ONES, 8 - _ONES)[:128])}  # 30 or 6


@dataclass(frozen=True, eq=False)
class Patterns:
    """Each pixel's codes and weight."""

    binary: Codes  # LBP: the neighbours that are at least as bright
    upper: Codes  # the neighbours that LTP marks +1
    lower: Codes  # and -1
    weights: Plane  # w = √(Ix² + Iy²)

    @classmethod
    def of(cls, grey: Plane, threshold: float, radius: int = 1) -> "Patterns":
        """`threshold` is LTP's T, in the plane's units."""
        height, width = grey.shape
        padded = cv2.copyMakeBorder(grey, *(radius,) * 4, cv2.BORDER_REFLECT_101)
        around = [padded[radius * (1 + y) :, radius * (1 + x) :][:height, :width] for y, x in _AROUND]
        steps = np.array(around) - grey
        bits = (1 << np.arange(8, dtype=np.uint8))[:, None, None]
        binary, upper, lower = (
            np.bitwise_or.reduce(marks.view(np.uint8) * bits)
            for marks in (steps >= 0, steps >= threshold, steps <= -threshold)
        )
        return cls(binary, upper, lower, np.sqrt((steps[0] - steps[4]) ** 2 + (steps[2] - steps[6]) ** 2) / 2)

    def within(self, region: Mask) -> "Patterns":
        """The region's pixels alone, with weights that sum to 1."""
        weights = self.weights[region]
        return Patterns(self.binary[region], self.upper[region], self.lower[region], weights / (weights.sum() + 1e-9))


def lbp(patterns: Patterns, *, any_way_up: bool = False) -> Vector:
    """lbp[i], the sum of the weights of the pixels whose code is i."""
    return joined(_histogram(patterns.binary, patterns.weights) @ _WHOLE[any_way_up])


def rlbp(patterns: Patterns, *, any_way_up: bool = False) -> Vector:
    """rlbp[i] = lbp[i] + lbp[255 - i] for i < 128, which is blind to contrast reversal."""
    return drlbp(patterns, any_way_up=any_way_up)[: _HALF[any_way_up].shape[1]]


def drlbp(patterns: Patterns, *, any_way_up: bool = False) -> Vector:
    """RLBP joined with dlbp[i] = |lbp[i] - lbp[255 - i]|, which tells apart the structures that RLBP merges."""
    histogram = _histogram(patterns.binary, patterns.weights)
    own, complement = histogram[:128], histogram[:127:-1]
    return joined((own + complement) @ _HALF[any_way_up], np.abs(own - complement) @ _HALF[any_way_up])


def ltp(patterns: Patterns, *, any_way_up: bool = False) -> Vector:
    """The weighted histograms of the upper and of the lower binary code."""
    return _split(patterns.upper, patterns.lower, patterns.weights, any_way_up)


def drltp(patterns: Patterns, *, any_way_up: bool = False) -> Vector:
    """rltp[k] = ltp[k] + ltp[-k] joined with dltp[k] = |ltp[k] - ltp[-k]|, each split into upper and lower codes.

    A ternary code k = Σ s·3^b is positive when its upper code exceeds its lower, and -k has the two exchanged.
    """
    upper, lower = (
        np.maximum(patterns.upper, patterns.lower).ravel(),
        np.minimum(patterns.upper, patterns.lower).ravel(),
    )
    signed = (np.sign(patterns.upper.astype(np.int16) - patterns.lower) * patterns.weights).ravel()
    ternary = _BASE_3[upper] - _BASE_3[lower]  # |k|
    differences = np.abs(np.bincount(ternary, signed, len(_UPPER_OF)))
    return joined(
        _split(upper, lower, patterns.weights, any_way_up), _split(_UPPER_OF, _LOWER_OF, differences, any_way_up)
    )


_BASE_3 = (_CODES[:, None] >> np.arange(8) & 1) @ 3 ** np.arange(8)
_DIGITS = (np.arange(3**8 // 2 + 1)[:, None] + 3**8 // 2) // 3 ** np.arange(8) % 3 - 1  # of each k from 0 up
_UPPER_OF, _LOWER_OF = ((sign == _DIGITS) @ 2 ** np.arange(8) for sign in (1, -1))


def _split(upper: np.ndarray, lower: np.ndarray, weights: np.ndarray, any_way_up: bool) -> Vector:
    return joined(*(_histogram(codes, weights) @ _WHOLE[any_way_up] for codes in (upper, lower)))


def _histogram(codes: np.ndarray, weights: np.ndarray) -> Plane:
    return np.bincount(codes.ravel(), weights.ravel(), 256).astype(np.float32)
