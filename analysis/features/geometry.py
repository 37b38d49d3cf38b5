"""The size and shape of a cell and of its nucleus. `pixel` is always a pixel's side in µm."""

import math

import cv2
import numpy as np

from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask
from analysis.imaging.shapes import rings

_CORES = (0.4, 0.8, 1.2, 1.7, 2.3)  # µm in from the nucleus's edge


def area(mask: Mask, pixel: float) -> float:
    """µm²."""
    return np.count_nonzero(mask) * pixel**2


def perimeter(mask: Mask, pixel: float) -> float:
    """µm, around every region. Each outline is smoothed, or its staircase would lengthen it by a twentieth."""
    return pixel * sum(cv2.arcLength(cv2.approxPolyDP(ring, 1, True), True) for ring in rings(mask))


def offset(nucleus: Mask, cell: Mask, pixel: float) -> float:
    """How far the nucleus's centroid lies from its cell's, in µm. It has no direction, since a cell has no way up."""
    moments = [cv2.moments(mask.view(np.uint8), True) for mask in (nucleus, cell)]
    if not all(each["m00"] for each in moments):
        return 0.0
    return pixel * math.dist(*((each["m10"] / each["m00"], each["m01"] / each["m00"]) for each in moments))


def geometry(nucleus: Mask, cell: Mask, pixel: float) -> Vector:
    """The nucleus's area, perimeter and centroid (Sajjad 2016, section II.C)."""
    return joined(area(nucleus, pixel), perimeter(nucleus, pixel), offset(nucleus, cell, pixel))


def shape(mask: Mask, pixel: float) -> Vector:
    """Logarithms of the area and of the convex hull's; circularity, solidity, elongation, spread and deepest notch."""
    outlines = rings(mask)
    if not outlines:
        return np.zeros(7, np.float32)
    hull = cv2.convexHull(np.vstack(outlines))
    size, hull_size = area(mask, pixel) + 1, cv2.contourArea(hull) * pixel**2 + 1
    moments = cv2.moments(mask.view(np.uint8), True)
    spread = moments["nu20"] + moments["nu02"] + 1e-3
    inside_hull = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, (1,))
    notch = cv2.distanceTransform(inside_hull, cv2.DIST_L2, 3)[~mask].max(initial=0)
    return joined(
        np.log([size, hull_size]),
        min(4 * np.pi * size / (perimeter(mask, pixel) + 1) ** 2, 1),
        min(size / hull_size, 1.1),
        math.hypot(moments["nu20"] - moments["nu02"], 2 * moments["nu11"]) / spread,
        np.log(2 * np.pi * spread),
        np.log1p(min(notch * pixel, 8)),
    )


def lobes(nucleus: Mask, pixel: float) -> Vector:
    """The parts and the share that are left as the nucleus is worn down from its edge; then its thickness."""
    depth = cv2.distanceTransform(np.pad(nucleus, 1).view(np.uint8), cv2.DIST_L2, 5) * pixel
    cores = [depth > microns for microns in _CORES]
    counts = [min(sum(len(ring) > 3 for ring in rings(core)), 5) for core in cores]
    shares = [np.count_nonzero(core) / (np.count_nonzero(nucleus) + 1) for core in cores]
    return joined(counts, shares, np.log1p(depth.max()), depth.max() / np.sqrt(area(nucleus, pixel) + 1))


def placing(nucleus: Mask, cell: Mask, pixel: float) -> Vector:
    """The nucleus in its cell: its share, its offset, and how wide the cytoplasm is along the cell's edge."""
    share, size = area(nucleus, pixel) / (area(cell, pixel) + 1), area(cell, pixel) + 1
    rim = cell & (cv2.erode(cell.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,)) == 0)
    widths = np.sort(cv2.distanceTransform((~nucleus).view(np.uint8), cv2.DIST_L2, 3)[rim].clip(max=60)) * pixel
    spread = widths[(len(widths) * np.array([0.1, 0.3, 0.5, 0.7, 0.95])).astype(int)] if len(widths) else np.zeros(5)
    return joined(share, np.log(size * (1 - share) + 3), offset(nucleus, cell, pixel) / np.sqrt(size), np.log1p(spread))
