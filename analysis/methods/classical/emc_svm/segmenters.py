"""The paper's segmentation of one cell (Sajjad 2016, section II.B), and the two that it is compared with (Table II).

Each takes a sharpened RGB window and gives the masks of the central cell and of its nucleus.
"""

import cv2
import numpy as np
from skimage import filters, segmentation

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.colour import hsi_points
from analysis.imaging.rendering import reduced
from analysis.imaging.shapes import closed, grown, opened
from analysis.methods.classical.clustering import cluster, ranked
from analysis.methods.window import MICRONS_PER_PIXEL, central, from_middle

_SPECK = 0.4 / MICRONS_PER_PIXEL
_NECK = 1.5 / MICRONS_PER_PIXEL  # red cells that touch the white cell by less are cut off
_LARGEST_CELL = 12.0  # µm, as a radius


def colour_clusters(sharpened: Rgb) -> np.ndarray:
    """Colour k-means in HSI with k = 4, numbered from the palest cluster (glass) to the darkest (the nucleus)."""
    return ranked(cluster(hsi_points(sharpened), 4), -_green(sharpened))


def from_clusters(clusters: np.ndarray, sharpened: Rgb) -> tuple[Mask, Mask]:
    """The paper does not say which cluster is what.

    Here the nucleus is the darkest, with the next if that is much nearer to it than to the third, since coarse
    chromatin often takes two. The cytoplasm is the commonest other cluster around it, glass apart.
    """
    third, second, darkest = (cv2.mean(sharpened, (clusters == number).view(np.uint8))[1] for number in (1, 2, 3))
    nuclear = 2 if second - darkest < 0.6 * (third - second) else 3
    nucleus = opened(closed(clusters >= nuclear, _SPECK), _SPECK)
    around = grown(nucleus, 4 * _SPECK) & ~grown(nucleus, _SPECK)
    cytoplasm = 1 + np.bincount(clusters[around], minlength=4)[1:nuclear].argmax()
    return _cleaned(grown(nucleus, _SPECK) | (clusters == cytoplasm), nucleus)


def adaptive_threshold(sharpened: Rgb) -> tuple[Mask, Mask]:
    """Darker than the local mean is a cell, and darker by half the window's deviation is a nucleus."""
    green = _green(sharpened)
    local = filters.threshold_local(green, 2 * round(_LARGEST_CELL / MICRONS_PER_PIXEL) + 1, "mean")
    return _cleaned(green < local, opened(green < local - green.std(), _SPECK))


def active_contour(sharpened: Rgb) -> tuple[Mask, Mask]:
    """A geodesic contour shrinks onto the cell's edge; a Chan-Vese contour then settles on the nucleus inside it."""
    green = _green(reduced(sharpened, len(sharpened) / 2))  # a contour moves one pixel a step
    radius, edges = from_middle(len(green)), segmentation.inverse_gaussian_gradient(green, alpha=150, sigma=0.8)
    start = radius < _LARGEST_CELL
    body = segmentation.morphological_geodesic_active_contour(edges, 25, start, threshold=0.5, balloon=-1) > 0
    inside = np.where(body, green, np.median(green[body]) / 2 + green.max() / 2 if body.any() else 1)
    nucleus = segmentation.morphological_chan_vese(inside, 12, body & (radius < 5)) > 0
    return _cleaned(*(mask.repeat(2, axis=0).repeat(2, axis=1) for mask in (body, nucleus)))


def _green(pixels: Rgb) -> Plane:
    return np.divide(pixels[..., 1], 255, dtype=np.float32)


def _cleaned(stained: Mask, nucleus: Mask) -> tuple[Mask, Mask]:
    body = central(opened(closed(stained, _SPECK), _NECK))
    return body, body & nucleus
