"""The default description of an outlined cell: the papers' descriptors, taken of both nucleus and cytoplasm."""

import cv2
import numpy as np

from analysis.features import geometry, local_patterns, stain, wavelets
from analysis.features.cooccurrence import cooccurrence
from analysis.features.first_order import statistics
from analysis.features.granules import spots
from analysis.features.local_patterns import Patterns
from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask
from analysis.imaging.shapes import grown
from analysis.methods.window import MICRONS_PER_PIXEL, PIXELS, Window

WAVELET = "db2"
_TERNARY_STEP = 0.04  # of the nucleus's density
_RADII = (1, 3)  # pixels
_SPOTS = (0.5, 1.0, 2.0, 4.0)  # Gaussian widths in pixels


class Description:
    """Each attribute that is a vector has one length for every cell."""

    def __init__(self, window: Window, body: Mask, nucleus: Mask) -> None:
        box, whole = _around(body), stain.softened_density(window.pixels)
        red_cells = stain.mean_colour(whole, (whole[..., 1] > 0.1) & ~grown(body, 3))
        densities, cell, nucleus = whole[box].copy(), body[box].copy(), nucleus[box].copy()
        self.cell = cell  # within the box that every plane here covers
        chromatin = _inner(nucleus)
        cytoplasm = _inner(cell & ~nucleus)
        self.dyes = dyes = stain.Dyes.of(densities, chromatin)
        self.bands = wavelets.decompose(dyes.depth, WAVELET)
        self.patterns = [Patterns.of(_for_radius(dyes.depth, radius), _TERNARY_STEP, radius) for radius in _RADII]
        regions, grey = (chromatin, cytoplasm), dyes.depth / 1.6
        self.shape = joined(
            geometry.shape(nucleus, MICRONS_PER_PIXEL),
            geometry.shape(cell, MICRONS_PER_PIXEL),
            geometry.lobes(nucleus, MICRONS_PER_PIXEL),
            geometry.placing(nucleus, cell, MICRONS_PER_PIXEL),
        )
        self.colour = joined(
            red_cells[1:],  # their hue shows the stain's; their depth shows mostly which laboratory it is
            *(stain.mean_colour(densities, region) for region in regions),
            *(stain.spread(dyes, region) for region in regions),
            stain.profile(dyes, nucleus, nucleus, MICRONS_PER_PIXEL),
            stain.profile(dyes, cell & ~nucleus, cell, MICRONS_PER_PIXEL),
            stain.profile(dyes, cell & ~nucleus, ~nucleus, MICRONS_PER_PIXEL),
        )
        self.texture = joined(
            np.arcsinh(statistics(grey, cell)),
            *(wavelets.energies(self.bands, region) for region in (*regions, cell)),
            *(np.sqrt(cooccurrence(grey, region, 2)) for region in regions),
            *(spots(plane, region, _SPOTS) for plane in (dyes.depth, dyes.orange) for region in regions),
        )
        self.codes = joined(*(_codes(each.within(region)) for each in self.patterns for region in regions))


def _codes(patterns: Patterns) -> Vector:
    """Plain LBP stands beside the robust forms, since a dark granule and a pale vacuole are different findings."""
    kinds = (local_patterns.lbp, local_patterns.drlbp, local_patterns.drltp)
    return np.sqrt(joined(*(kind(patterns, any_way_up=True) for kind in kinds)))


def _for_radius(plane: np.ndarray, radius: int) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), 0.3 + 0.3 * radius)


def _around(body: Mask) -> tuple[slice, slice]:
    """The cell's box with a margin, in whole blocks of the wavelet transform."""
    x, y, width, height = cv2.boundingRect(body.view(np.uint8))
    sides = [
        min(-(-(side + 4) // wavelets.BLOCK) * wavelets.BLOCK + (side < 8) * 8, PIXELS) for side in (height, width)
    ]
    top, left = (min(max(start - 2, 0), PIXELS - side) for start, side in zip((y, x), sides, strict=True))
    return np.s_[top : top + sides[0], left : left + sides[1]]


def _inner(region: Mask) -> Mask:
    """Without the edge, where blur mixes in the next part; but a thin rim of cytoplasm is all edge, and is kept."""
    inner = ~grown(~region, 2)
    return inner if np.count_nonzero(inner) > 40 else region
