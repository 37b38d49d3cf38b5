"""Captions and scale bars that were burnt into a picture.

Ink can have a nucleus's colour, so colour only names the candidates. What decides is shape: a ruled outline, or
letters on a common baseline.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Mask, Rgb
from analysis.imaging.shapes import grown
from analysis.results import Ring

_BESIDE, _NEAR = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_FEWEST_BESIDE, _FEWEST_NEAR = 110, 900  # pixels of ink by the ground, in print that is large enough to matter
_MOST_MARKS = 1500  # more are a texture, or a page
_SAME_INK = 45  # levels, in any channel


def find_lettering(pixels: Rgb, lit: Mask) -> tuple[Mask, Mask]:
    """Letters and bars, under which the smear can be guessed; and the filled boxes that they may stand on."""
    strokes, boxes = np.zeros(lit.shape, bool), np.zeros(lit.shape, bool)
    red, green, blue = cv2.split(pixels)
    least = cv2.min(red, blue)
    dark, white, tinted = cv2.bitwise_not(green), cv2.min(least, green), cv2.subtract(green, least)
    glass, pale, usual = 255 - _level(dark, lit, 0.25), _level(white, lit, 0.75), _level(tinted, lit, 0.5)
    for inkiness, ground, ink in (
        (dark, 255 - 0.62 * glass, 255 - 0.35 * glass),  # black, red, blue and violet
        (dark, 255 - 0.35 * glass, 255 - 0.12 * glass),  # the same, among cells that are nearly as dark
        (white, max(pale + 3, 215), max((pale + 255) / 2, 228)),
        (tinted, usual + 45, usual + 70),  # orange, yellow, green and cyan: no stain lets green through
    ):
        marks = (inkiness > int(ink)) & lit
        if np.count_nonzero(marks) < _FEWEST_BESIDE:
            continue
        beside, near = (marks & (cv2.erode(inkiness, reach) < int(ground)) for reach in (_BESIDE, _NEAR))
        if np.count_nonzero(beside) >= _FEWEST_BESIDE or np.count_nonzero(near) >= _FEWEST_NEAR:
            _sort(pixels, marks, near, strokes, boxes)
    return (grown(strokes, 2), grown(boxes, 2)) if strokes.any() or boxes.any() else (strokes, boxes)


def _level(plane: NDArray, lit: Mask, share: float) -> float:
    step = 1 + len(plane) // 40
    levels = np.sort(plane[::step, ::step][lit[::step, ::step]], kind="stable")
    return float(levels[int(share * len(levels))]) if len(levels) else 0.0


def _sort(pixels: Rgb, marks: Mask, by_ground: Mask, strokes: Mask, boxes: Mask) -> None:
    """Draw those of the `marks` that are print on `strokes` or `boxes`."""
    outlines = cv2.findContours(marks.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    rims = [np.asarray(outline, np.int32)[:, 0] for outline in outlines if len(outline) >= 8]
    letters, ruled = [], False
    for rim in rims if len(rims) < _MOST_MARKS else ():
        x, y, width, height = cv2.boundingRect(rim)
        if np.count_nonzero(by_ground[rim[:, 1], rim[:, 0]]) < 0.45 * len(rim):  # chromatin fades into its nucleus
            continue
        if not _is_ruled(rim, marks.shape):
            letters.append(rim)
        elif min(width, height) > 0.04 * min(marks.shape) and cv2.contourArea(rim) > 0.8 * width * height:
            boxes[y : y + height, x : x + width] = True
        else:
            ruled, region = True, np.s_[y : y + height, x : x + width]
            ink = np.median(pixels[region][marks[region]], axis=0)  # so that a nucleus which touches the bar is spared
            strokes[region] |= marks[region] & (np.abs(pixels[region] - ink).max(axis=2) < _SAME_INK)
    for left, top, right, bottom in _lines(letters, marks, fewest=2 if ruled else 4):
        for outline in outlines:  # with its dots, and the letters that reach below the baseline
            x, y, width, height = cv2.boundingRect(outline)
            if left <= x and x + width <= right and top <= y and y + height <= bottom:
                strokes[y : y + height, x : x + width] |= marks[y : y + height, x : x + width]


def _is_ruled(rim: Ring, shape: tuple[int, ...]) -> bool:
    """Whether an outline is mostly long level or upright lines, other than the picture's own edges."""
    longest = max(30, 0.025 * max(shape))
    if len(rim) < 2 * longest:
        return False
    corners = cv2.approxPolyDP(rim, 1.5, True)[:, 0]
    following = np.roll(corners, -1, axis=0)
    on_edge = (np.maximum(corners, following) <= 1) | (np.minimum(corners, following) >= np.array(shape[::-1]) - 2)
    sides = np.abs(following - corners)[~on_edge.any(axis=1)]
    lengths = sides.max(axis=1)
    straight = lengths[(sides.min(axis=1) <= 1) & (lengths >= longest)].sum()
    return bool(straight > 0.6 * lengths.sum())


def _lines(rims: list[Ring], marks: Mask, fewest: int) -> list[tuple[int, int, int, int]]:
    """The bounds of each run of letters. Nuclei can fall into line, but are neither so thin nor so close."""
    if len(rims) < fewest:
        return []
    x, y, width, height = np.array([cv2.boundingRect(rim) for rim in rims]).T
    areas = np.array(
        [np.count_nonzero(marks[b : b + h, a : a + w]) for a, b, w, h in zip(x, y, width, height, strict=True)]
    )
    thin = np.array([len(rim) for rim in rims]) ** 2 > 17 * areas
    right, bottom, runs, free = x + width, y + height, [], (height >= 5) & (height < 0.15 * len(marks))
    for first in np.argsort(x):
        level = free & (np.abs(bottom - bottom[first]) <= 1 + height[first] // 25)
        level &= (height < 1.7 * height[first]) & (1.7 * height > height[first]) & (x >= x[first])
        if not free[first] or np.count_nonzero(level) < 2:
            continue
        run = np.flatnonzero(level)[np.argsort(x[level])]
        gaps = np.flatnonzero(x[run[1:]] - right[run[:-1]] > 2 * height[run].max())
        run = run[: gaps[0] + 1] if len(gaps) else run
        if len(run) < 2 or thin[run].mean() < 0.6:
            continue
        if np.median(x[run[1:]] - right[run[:-1]]) < 0.5 * height[run].max():
            runs.append(run)
            free[run] = False
    lettered = sum(len(run) for run in runs if len(run) >= min(fewest, 3))
    if lettered < max(fewest, 0.4 * np.count_nonzero(height >= 5)):
        return []
    return [
        (x[run].min() - 3 * size, y[run].min() - size // 2, right[run].max() + 3 * size, bottom[run].max() + size // 2)
        for run in runs
        for size in [height[run].max()]
    ]
