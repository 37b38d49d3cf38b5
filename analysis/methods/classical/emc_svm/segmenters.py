"""The paper's segmentation of one cell (Sajjad 2016, section II.B), and the two that it is compared with (Table II).

Each takes a sharpened RGB window and gives the masks of the central cell and of its nucleus.
"""

import numpy as np
from skimage import filters, segmentation

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.colour import hsi_points
from analysis.imaging.shapes import closed, grown, opened
from analysis.methods.classical.clustering import cluster, ranked
from analysis.methods.window import MICRONS_PER_PIXEL, central, from_middle

_SPECK = 0.4 / MICRONS_PER_PIXEL
_NECK = 1.5 / MICRONS_PER_PIXEL  # red cells that touch the white cell by less are cut off
_LARGEST_CELL = 12.0  # µm, as a radius


def colour_clusters(sharpened: Rgb) -> np.ndarray:
    """Colour k-means in HSI with k = 4, numbered from the palest cluster (glass) to the darkest (the nucleus)."""
    return ranked(cluster(hsi_points(sharpened), 4), -_green(sharpened))


def from_clusters(clusters: np.ndarray) -> tuple[Mask, Mask]:
    """The paper does not say which cluster is the cytoplasm: here it is the commonest around the nucleus."""
    nucleus = closed(opened(clusters == 3, _SPECK), _SPECK)
    around = grown(nucleus, 4 * _SPECK) & ~grown(nucleus, _SPECK)
    cytoplasm = 1 + np.bincount(clusters[around], minlength=4)[1:3].argmax()
    return _cleaned(grown(nucleus, _SPECK) | (clusters == cytoplasm), nucleus)


def adaptive_threshold(sharpened: Rgb) -> tuple[Mask, Mask]:
    """Darker than the local mean is a cell, and darker by half the window's deviation is a nucleus."""
    green = _green(sharpened)
    local = filters.threshold_local(green, 2 * round(_LARGEST_CELL / MICRONS_PER_PIXEL) + 1, "mean")
    return _cleaned(green < local, opened(green < local - green.std(), _SPECK))


def active_contour(sharpened: Rgb) -> tuple[Mask, Mask]:
    """A geodesic contour shrinks onto the cell's edge; a Chan-Vese contour then settles on the nucleus inside it."""
    green, radius = _green(sharpened), from_middle(len(sharpened))
    edges = segmentation.inverse_gaussian_gradient(green, alpha=300, sigma=1.5)
    body = (
        segmentation.morphological_geodesic_active_contour(edges, 50, radius < _LARGEST_CELL, threshold=0.5, balloon=-1)
        > 0
    )
    inside = np.where(body, green, np.median(green[body]) / 2 + green.max() / 2 if body.any() else 1)
    return _cleaned(body, segmentation.morphological_chan_vese(inside, 25, body & (radius < 5)) > 0)


def _green(pixels: Rgb) -> Plane:
    return np.divide(pixels[..., 1], 255, dtype=np.float32)


def _cleaned(stained: Mask, nucleus: Mask) -> tuple[Mask, Mask]:
    body = central(opened(closed(stained, _SPECK), _NECK))
    return body, body & nucleus
