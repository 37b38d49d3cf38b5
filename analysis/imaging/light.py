"""Where an image is lit and in what colour: the eyepiece's surround, the white point and uneven illumination."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Mask, Plane, Rgb
from analysis.imaging.rendering import reduced

_MAP_SIDE = 256  # light varies slowly, so it is measured on a copy of this size
_TILES = 7
_CORNERS = ((0, 0), (0, -1), (-1, 0), (-1, -1))


@dataclass(frozen=True, eq=False)
class Light:
    """Two small maps that stretch over the whole image."""

    glass: Plane  # [h, w, 3], the colour of bare glass at each place; [1, 1, 3] for even light
    lit: Mask  # False on a black surround

    def lit_over(self, pixels: Rgb) -> Mask:
        return _stretched(self.lit, pixels)

    def balance(self, pixels: Rgb) -> Rgb:
        """The whole image, at any size, with its glass and its surround at GLASS."""
        if self.glass.shape[0] == 1:
            balanced = whiten(pixels, self.glass[0, 0])
        else:
            gain = cv2.resize(GLASS / self.glass, pixels.shape[1::-1])
            balanced = np.asarray(cv2.multiply(pixels, gain, dtype=cv2.CV_8U), np.uint8)
        if not self.lit.all():
            balanced[~self.lit_over(pixels)] = GLASS
        return balanced

    def glass_at(self, across: float, down: float) -> Plane:
        """The colour of glass at a place given as fractions of the width and height."""
        height, width = self.glass.shape[:2]
        return self.glass[min(max(int(down * height), 0), height - 1), min(max(int(across * width), 0), width - 1)]


def whiten(pixels: Rgb, glass: Plane) -> Rgb:
    """Scale each channel so that the colour `glass` becomes GLASS."""
    return np.asarray(cv2.transform(pixels, np.diag(GLASS / glass)), np.uint8)


def measure_light(pixels: Rgb, *, uneven: bool) -> Light:
    """`uneven` also fits the lamp's fall-off, which needs a field wide enough to have glass in most parts."""
    small = reduced(pixels, _MAP_SIDE)
    lit = _lit(small)
    slide = lit & _inside_margins(small)
    step = max(2, max(slide.shape) // 48)
    glass = _glass(small[::step, ::step], slide[::step, ::step])
    if uneven and min(pixels.shape[:2]) >= 4 * _TILES:
        # Sampled, not averaged: in a wide field averaging would mix red cells into every pixel of glass.
        step = max(1, min(pixels.shape[:2]) // _MAP_SIDE)
        sample = pixels[::step, ::step]
        return Light(_fall_off(sample, _stretched(slide, sample), glass), lit)
    return Light(glass[None, None], lit)


def _stretched(mask: Mask, pixels: Rgb) -> Mask:
    return cv2.resize(mask.view(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def _inside_margins(pixels: Rgb) -> Mask:
    """All but a white margin, such as a screenshot has, which would otherwise be taken for the glass."""
    x, y, width, height = cv2.boundingRect((pixels[..., 1] < 250).view(np.uint8))
    inside = np.full(pixels.shape[:2], width * height < 0.4 * pixels[..., 1].size)  # else it is burnt-out glass
    inside[y + 1 : y + height - 1, x + 1 : x + width - 1] = True
    return inside


def _glass(pixels: Rgb, slide: Mask) -> Plane:
    """The median colour of the brightest tenth of the pixels on the slide."""
    colours = pixels.reshape(-1, 3).compress(slide.ravel(), axis=0)
    if not len(colours):
        return np.ones(3, np.float32)
    brightness = colours @ np.ones(3, np.float32)
    tenth = max(1, len(colours) // 10)
    brightest = colours.take(brightness.argpartition(-tenth)[-tenth:], axis=0)
    return np.maximum(np.sort(brightest, axis=0, kind="stable")[tenth // 2], np.float32(1))


def _lit(pixels: Rgb) -> Mask:
    """All but the near-black regions that reach a corner, and their dim rim."""
    brightest = int(pixels.max())
    corners = [corner for corner in _CORNERS if max(pixels[corner].tolist()) < 0.25 * brightest]
    if len(corners) < 2:  # one dark corner is a nucleus
        return np.ones(pixels.shape[:2], bool)
    peak = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    regions = cv2.connectedComponents((peak < 0.35 * brightest).view(np.uint8), connectivity=4)[1]
    surround = np.isin(regions, [regions[corner] for corner in corners])
    # The lit area is convex, so a dark nucleus that touches the surround stays part of the field.
    inside = cv2.findNonZero((~surround).view(np.uint8))
    field = cv2.fillConvexPoly(np.zeros(peak.shape, np.uint8), cv2.convexHull(inside), (1,))
    return cv2.erode(field, np.ones((5, 5), np.uint8)) > 0


def _fall_off(pixels: Rgb, lit: Mask, overall: Plane) -> Plane:
    """A quadratic surface through each tile's glass, as [32, 32, 3]. Tiles too crowded to show glass are left out."""
    height, width = lit.shape
    places, colours = [], []
    for row, column in np.ndindex(_TILES, _TILES):
        tile = np.s_[
            row * height // _TILES : (row + 1) * height // _TILES,
            column * width // _TILES : (column + 1) * width // _TILES,
        ]
        if lit[tile].mean() > 0.5:
            places.append((column + 0.5, row + 0.5))
            colours.append(_glass(pixels[tile], lit[tile]))
    if len(places) < 15:
        return overall[None, None]
    terms, levels = _quadratic(np.array(places) / _TILES), np.log(colours)
    kept = np.ones(len(terms), bool)
    for _ in range(3):
        fit = np.linalg.lstsq(terms[kept], levels[kept])[0]
        shortfall = (terms @ fit - levels).mean(axis=1)
        kept = shortfall <= max(0.02, np.median(shortfall))
    grid = (np.stack(np.meshgrid(np.arange(32), np.arange(32)), axis=-1) + 0.5) / 32
    surface = np.clip(_quadratic(grid) @ fit, levels[kept].min(axis=0) - 0.1, levels.max(axis=0))
    return np.exp(surface).astype(np.float32)


def _quadratic(places: np.ndarray) -> np.ndarray:
    x, y = places[..., 0], places[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
