"""The colour in which an image is lit: the white point, and uneven illumination."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Mask, Plane, Rgb
from analysis.imaging.rendering import reduced
from analysis.imaging.shapes import stretched

_MAP_SIDE = 256  # light varies slowly, so it is measured on a copy of this size
_TILES = 7
# Depths as shares of the deepest; then the densities there in red, green and blue.
_STAIN_BY_DEPTH = np.array([(0, 0.3, 1, 2), (0, 0.25, 1.1, 2.2), (0, 0.42, 1.7, 3.4), (0, 0.3, 0.55, 1.1)])
_EVERYWHERE = np.ones((1, 1), bool)


@dataclass(frozen=True, eq=False)
class Light:
    """Two maps that stretch over the whole image."""

    glass: Plane  # [h, w, 3], the colour of bare glass at each place; [1, 1, 3] for even light
    lit: Mask  # False where the image shows no slide

    def balance(self, pixels: Rgb) -> Rgb:
        """The whole image, at any size, with its glass and its surround at GLASS."""
        if self.glass.shape[0] == 1:
            balanced = whiten(pixels, self.glass[0, 0])
        else:
            gain = cv2.resize(GLASS / self.glass, pixels.shape[1::-1])
            balanced = np.asarray(cv2.multiply(pixels, gain, dtype=cv2.CV_8U), np.uint8)
        if not self.lit.all():
            balanced[~stretched(self.lit, pixels)] = GLASS
        return balanced

    def glass_at(self, across: float, down: float) -> Plane:
        """The colour of glass at a place given as fractions of the width and height."""
        height, width = self.glass.shape[:2]
        return self.glass[min(max(int(down * height), 0), height - 1), min(max(int(across * width), 0), width - 1)]


def whiten(pixels: Rgb, glass: Plane) -> Rgb:
    """Scale each channel so that the colour `glass` becomes GLASS."""
    return np.asarray(cv2.transform(pixels, np.diag(GLASS / glass)), np.uint8)


def restained(pixels: Rgb) -> Rgb:
    """The image's light and dark in a usual stain's colours: pink where it is pale, and violet where it is deep."""
    grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    glass, deepest = np.quantile(reduced(grey, _MAP_SIDE).astype(float), (0.95, 0.01)).clip(min=8)
    depth = np.log(glass / np.arange(256).clip(min=8)).clip(min=0) / max(np.log(glass / deepest), 0.3)
    stain = np.column_stack([np.interp(depth, *_STAIN_BY_DEPTH[[0, channel]]) for channel in (1, 2, 3)])
    return (GLASS * np.exp(-stain)).astype(np.uint8)[grey]


def measure_light(pixels: Rgb, lit: Mask = _EVERYWHERE, *, uneven: bool) -> Light:
    """`uneven` also fits the lamp's fall-off, which needs a field wide enough to have glass in most parts."""
    small = reduced(pixels, _MAP_SIDE)
    slide = stretched(lit, small)
    step = max(2, max(slide.shape) // 48)
    glass = _glass(small[::step, ::step], slide[::step, ::step])
    if uneven and min(pixels.shape[:2]) >= 4 * _TILES:
        # Sampled, not averaged: in a wide field averaging would mix red cells into every pixel of glass.
        step = max(1, min(pixels.shape[:2]) // _MAP_SIDE)
        sample = pixels[::step, ::step]
        return Light(_fall_off(sample, stretched(lit, sample), glass), lit)
    return Light(glass[None, None], lit)


def _glass(pixels: Rgb, slide: Mask) -> Plane:
    """The median colour of the brightest tenth of the pixels on the slide."""
    colours = pixels.reshape(-1, 3).compress(slide.ravel(), axis=0)
    if not len(colours):
        return np.ones(3, np.float32)
    brightness = colours @ np.ones(3, np.float32)
    tenth = max(1, len(colours) // 10)
    brightest = colours.take(brightness.argpartition(-tenth)[-tenth:], axis=0)
    return np.maximum(np.sort(brightest, axis=0, kind="stable")[tenth // 2], np.float32(1))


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
