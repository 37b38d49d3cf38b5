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
    fine, coarse = _steepest(plane, _FINE), _steepest(plane, _COARSE)
    ratio = max(fine / coarse, 1.01) if coarse else 1.01  # of squared slopes
    return float(np.sqrt(max(_COARSE**2 - ratio * _FINE**2, 0) / (ratio - 1)))


def _steepest(plane: Plane, smoothing: float) -> float:
    """The squared slope that a hundredth of the pixels exceed."""
    soft = cv2.GaussianBlur(plane, (0, 0), smoothing)
    across, down = cv2.Sobel(soft, -1, 1, 0, ksize=1)[::2, ::2], cv2.Sobel(soft, -1, 0, 1, ksize=1)[::2, ::2]
    slopes = (across * across + down * down).ravel()
    rank = int(0.99 * (len(slopes) - 1))
    return float(np.partition(slopes, rank)[rank])
