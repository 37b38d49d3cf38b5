"""Morphology on masks."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Mask, Plane
from analysis.results import Ring


@cache
def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def opened(mask: Mask, radius: float) -> Mask:
    """Without whatever is thinner than a disc of `radius` pixels."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(round(radius))) > 0


def closed(mask: Mask, radius: float) -> Mask:
    """With gaps narrower than a disc of `radius` pixels filled."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _disc(round(radius))) > 0


def grown(mask: Mask, radius: float) -> Mask:
    return cv2.dilate(mask.view(np.uint8), _disc(round(radius))) > 0


def stretched(mask: Mask, over: np.ndarray) -> Mask:
    """A map of a whole image, at the size of another array of that image."""
    if mask.all():
        return np.ones(over.shape[:2], bool)
    return cv2.resize(mask.view(np.uint8), over.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def rings(mask: Mask) -> list[Ring]:
    """The outer outline of each region, through the middles of its edge pixels."""
    found = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [np.asarray(ring, np.int32).reshape(-1, 2) for ring in found]


def filled(outlines: list[Ring], shape: tuple[int, ...]) -> Mask:
    return cv2.drawContours(np.zeros(shape, np.uint8), outlines, -1, (1,), cv2.FILLED) > 0


def inscribed_discs(mask: Mask, least_radius: float) -> tuple[NDArray[np.intp], Plane]:
    """The discs that are locally the largest to fit in the mask: [n, 2] pixels (x, y) and [n] radii, largest first."""
    depth = np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5), np.float32).clip(max=max(mask.shape))
    peaks = (depth >= least_radius) & (depth >= cv2.dilate(depth, np.ones((5, 5), np.uint8)))
    ys, xs = np.divmod(np.flatnonzero(peaks), mask.shape[1])
    order = np.argsort(-depth[ys, xs], kind="stable")
    return np.stack([xs, ys], axis=1)[order], depth[ys, xs][order]


def parted(mask: Mask, least_radius: float) -> Mask:
    """Of one region made of discs joined at narrow waists, the disc nearest the middle. Any other region, whole."""
    depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    cores = depth > max(0.68 * float(depth.max()), least_radius)
    if len(rings(cores)) < 2:
        return mask
    nearest = cv2.distanceTransformWithLabels((~cores).view(np.uint8), cv2.DIST_L2, 3)[1]
    part = mask & (nearest == nearest[mask.shape[0] // 2, mask.shape[1] // 2])
    return filled(sorted(rings(part), key=cv2.contourArea)[-1:], mask.shape)
