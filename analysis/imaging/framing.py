"""Which part of a picture shows the slide: not a margin, a caption's strip, an eyepiece's surround, or print."""

from dataclasses import dataclass
from operator import mul

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Rgb
from analysis.imaging.lettering import find_lettering
from analysis.imaging.rendering import reduced
from analysis.imaging.shapes import stretched

_SIDE = 1024  # fine enough for a caption's strokes
_SURROUND_SIDE = 256
_FLAT = 5  # levels by which JPEG moves a flat colour
_CORNERS = ((3, 3), (3, -4), (-4, 3), (-4, -4))  # a little way in, clear of a border's ripples


@dataclass(frozen=True, eq=False)
class View:
    pixels: Rgb  # the whole picture, with letters and bars painted over in the colours around them
    lit: Mask  # a map that stretches over it: True on the slide
    frame: tuple[float, float, float, float]  # within its margins: left, top, right, bottom, as shares of its size
    printed: bool

    @property
    def plain(self) -> bool:
        """Whether the picture shows the slide and nothing else."""
        return not self.printed and bool(self.lit.all())

    def framed(self) -> tuple[Rgb, Mask]:
        """The pixels and their map, without the margins."""
        return self.pixels[self._within(self.pixels)], self.lit[self._within(self.lit)]

    def _within(self, array: np.ndarray) -> tuple[slice, slice]:
        left, top, right, bottom = map(round, map(mul, self.frame, array.shape[1::-1] * 2))
        return np.s_[top:bottom, left:right]


def view(pixels: Rgb, *, plain: bool = False) -> View:
    """`plain` is what an earlier view of the same picture found, and spares the search."""
    if plain:
        return View(pixels, np.ones((1, 1), bool), (0, 0, 1, 1), printed=False)
    small = reduced(pixels, _SIDE)
    height, width = small.shape[:2]
    left, top, right, bottom = _frame(small)
    within, lit = np.s_[top:bottom, left:right], np.zeros((height, width), bool)
    lit[within] = _field(small[within])
    strokes = np.zeros_like(lit)
    strokes[within], boxes = find_lettering(small[within], lit[within])
    lit[within] &= ~boxes
    strokes &= lit
    if printed := bool(strokes.any()):
        guess = cv2.resize(cv2.inpaint(small, strokes.view(np.uint8), 2, cv2.INPAINT_TELEA), pixels.shape[1::-1])
        pixels = np.asarray(cv2.copyTo(guess, stretched(strokes, pixels).view(np.uint8), pixels.copy()), np.uint8)
    return View(pixels, lit, (left / width, top / height, right / width, bottom / height), printed or bool(boxes.any()))


def _frame(pixels: Rgb) -> tuple[int, int, int, int]:
    """What is left once strips have been taken from every side, and then any strips that those lay around."""
    left, top, (bottom, right) = 0, 0, pixels.shape[:2]
    for _ in range(3):
        before = left, top, right, bottom
        top += _strip(pixels[top:bottom, left:right])
        bottom -= _strip(pixels[top:bottom, left:right][::-1])
        left += _strip(pixels[top:bottom, left:right].swapaxes(0, 1))
        right -= _strip(pixels[top:bottom, left:right].swapaxes(0, 1)[::-1])
        if before == (left, top, right, bottom):
            break
    return left, top, right, bottom


def _strip(pixels: Rgb) -> int:
    """How many rows at the top are a strip of one flat colour, written on or not. It ends along a ruled line."""
    if min(pixels.shape[:2]) < 32:
        return 0
    rows = pixels[: len(pixels) * 2 // 3, :: 1 + pixels.shape[1] // 96]
    levels = np.sort(rows[0], axis=0, kind="stable")
    colour = levels[len(levels) // 2].astype(float)
    if (levels[-len(levels) // 6] - levels[len(levels) // 6]).max() > 2 * _FLAT:
        return 0
    rows = np.ascontiguousarray(rows)
    # Beside the line, JPEG's ripples are wider.
    shares, loosely = (cv2.inRange(rows, colour - by, colour + by).mean(axis=1) / 255 for by in (_FLAT, 4 * _FLAT))
    for kept in (shares, loosely):
        for row in np.flatnonzero((kept[:-8] > 0.93) & (kept[:-8] - kept[2:-6] > 0.4))[::-1].tolist():
            beyond = kept[row + 2 : row + 2 + len(pixels) // 6]
            is_glass = beyond.mean() > 0.15 and 80 < colour.min() < 252
            if beyond.max() < 0.75 and shares[: row + 1].mean() > 0.5 and not is_glass:
                return row + 2
    return 0


def _field(pixels: Rgb) -> Mask:
    """All but the colourless dark that reaches a corner, whatever is written on it, and the field's dim rim."""
    everywhere = np.ones(pixels.shape[:2], bool)
    if min(pixels.shape[:2]) < max(32, max(pixels.shape) / 16) or all(pixels[each].max() > 80 for each in _CORNERS):
        return everywhere
    small = reduced(pixels, _SURROUND_SIDE)
    height, width = small.shape[:2]
    peak = np.maximum(np.maximum(small[..., 0], small[..., 1]), small[..., 2])
    peak = cv2.morphologyEx(peak, cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
    bright = int(peak[height // 4 : height - height // 4, width // 4 : width - width // 4].max())
    corners = [each for each in _CORNERS if peak[each] < 0.3 * bright and np.ptp(small[each]) < 0.16 * bright]
    level = max((int(peak[corner]) for corner in corners), default=bright)
    if len(corners) < 2 and level > 0.12 * bright:  # one dark corner is a nucleus, unless it is quite black
        return everywhere
    surround = _reaching(peak < 0.35 * bright, tuple(np.transpose(corners)))
    # The field is convex, so a dark nucleus that touches the surround stays part of it.
    parts = cv2.findContours((~surround).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(map(cv2.contourArea, parts), default=0)
    if largest < 0.03 * peak.size:
        return everywhere
    hull = cv2.convexHull(np.vstack([part for part in parts if cv2.contourArea(part) > largest / 4]))
    field = cv2.fillConvexPoly(np.zeros(peak.shape, np.uint8), hull, (1,))
    border = np.pad(np.zeros((height - 2, width - 2), bool), 1, constant_values=True)
    field[_reaching(peak <= level + 0.06 * bright, border)] = 0  # a label across the rim stretches the hull
    return stretched(cv2.erode(field, np.ones((5, 5), np.uint8)) > 0, pixels)


def _reaching(dark: Mask, places: Mask | tuple[np.ndarray, ...]) -> Mask:
    regions = cv2.connectedComponents(dark.view(np.uint8), connectivity=4)[1]
    return np.isin(regions, np.unique(regions[places])) & dark
