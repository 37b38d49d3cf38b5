"""How blurred an image is."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane

RED_CELL_PIXELS = 22  # blur is measured at about this size: at a larger one, noise passes for sharp edges

_FINE, _COARSE = 1.0, 2.5  # pixels


def blur_by_part(plane: Plane, lit: Mask) -> tuple[float, float]:
    """The `blur` of a field's sharper parts and of its softer ones: the quartiles of nine. A small view is one part."""
    if min(plane.shape) < 6 * RED_CELL_PIXELS:
        return (blur(plane, lit),) * 2
    x, y, width, height = cv2.boundingRect(lit.view(np.uint8))
    xs, ys = x + np.arange(4) * width // 3, y + np.arange(4) * height // 3
    parts = [np.s_[ys[row] : ys[row + 1], xs[column] : xs[column + 1]] for row, column in np.ndindex(3, 3)]
    contrasts = [plane[part][lit[part]].std() if lit[part].sum() > 2 * RED_CELL_PIXELS**2 else 0 for part in parts]
    blurs = [
        blur(plane[part], lit[part])
        for part, contrast in zip(parts, contrasts, strict=True)
        if contrast > 0.3 * max(contrasts)  # bare glass has no edge
    ]
    sharper, softer = np.percentile(blurs or [blur(plane, lit)], (25, 75))
    return float(sharper), float(softer)


def blur(plane: Plane, lit: Mask | None = None) -> float:
    """The standard deviation, in pixels, of the Gaussian that blurs the plane's strongest edges.

    An edge blurred by b and then smoothed by s has a slope in proportion to 1/√(b² + s²). So the slopes after two
    smoothings give b, whatever the contrast. The border of what is `lit` is no edge.
    """
    (_, fine), (here, coarse) = _slopes(plane, _FINE), _slopes(plane, _COARSE)
    if lit is not None and not lit.all():
        coarse = coarse * cv2.erode(lit.view(np.uint8), np.ones((13, 13), np.uint8))[::2, ::2].ravel()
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
