"""How blurred an image is."""

import cv2
import numpy as np

from analysis.imaging.arrays import Plane

_FINE, _COARSE = 1.0, 2.5  # pixels


def blur(plane: Plane) -> float:
    """The standard deviation, in pixels, of the Gaussian that blurs the plane's strongest edges.

    An edge blurred by b and then smoothed by s has a slope in proportion to 1/√(b² + s²). So the slopes after two
    smoothings give b, whatever the contrast.
    """
    (_, fine), (here, coarse) = _slopes(plane, _FINE), _slopes(plane, _COARSE)
    count = max(1, len(coarse) // 25)
    edges = np.argpartition(coarse, -count)[-count:]
    edges = edges[here[edges] >= 0.5 * coarse[edges]]  # on an edge, and not in the skirts of one
    ratios = np.sort(fine[edges] / (coarse[edges] + 1e-9))
    ratio = max(float(ratios[len(ratios) // 2]), 1.01) if len(ratios) else 1.01
    return float(np.sqrt(max(_COARSE**2 - ratio * _FINE**2, 0) / (ratio - 1)))


def _slopes(plane: Plane, smoothing: float) -> tuple[Plane, Plane]:
    """At every other pixel, flattened: the squared slope, and the greatest one nearby, which is an edge's crest."""
    soft = cv2.GaussianBlur(plane, (0, 0), smoothing)
    across, down = cv2.Sobel(soft, -1, 1, 0, ksize=1), cv2.Sobel(soft, -1, 0, 1, ksize=1)
    slopes = np.asarray(across * across + down * down, np.float32)
    crests = np.asarray(cv2.dilate(slopes, np.ones((5, 5), np.uint8)), np.float32)
    return slopes[::2, ::2].ravel(), crests[::2, ::2].ravel()
