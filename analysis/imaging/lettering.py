"""Captions and scale bars that were burnt into a picture.

Ink can have a nucleus's colour, so colour only names the candidates. What decides is shape: a ruled outline, or
letters on a common baseline.
"""

from itertools import compress, pairwise

import cv2
import numpy as np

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
    sample = np.s_[:: 1 + len(lit) // 40, :: 1 + len(lit) // 40]
    levels = np.sort([plane[sample][lit[sample]] for plane in (dark, white, tinted)], kind="stable")
    if not (count := levels.shape[1]):
        return strokes, boxes
    dimness, pale, usual = levels[(0, 1, 2), (count // 4, 3 * count // 4, count // 2)].tolist()
    glass = 255 - dimness
    for inkiness, ground, ink in (
        (dark, 255 - 0.62 * glass, 255 - 0.35 * glass),  # black, red, blue and violet
        (dark, 255 - 0.35 * glass, 255 - 0.12 * glass),  # the same, among cells that are nearly as dark
        (white, max(pale + 3, 215), max((pale + 255) / 2, 228)),
        (tinted, usual + 45, usual + 70),  # orange, yellow, green and cyan: no stain lets green through
    ):
        marks = (inkiness > int(ink)) & lit
        if np.count_nonzero(marks) < _FEWEST_BESIDE:
            continue
        left, top, width, height = cv2.boundingRect(marks.view(np.uint8))
        part = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        bare = (inkiness[part] < int(ground)).view(np.uint8)
        beside, near = (marks[part] & cv2.dilate(bare, reach).view(bool) for reach in (_BESIDE, _NEAR))
        if np.count_nonzero(beside) >= _FEWEST_BESIDE or np.count_nonzero(near) >= _FEWEST_NEAR:
            by_ground = np.zeros_like(marks)
            by_ground[part] = near
            _sort(pixels, marks, by_ground, strokes, boxes)
    return (grown(strokes, 2), grown(boxes, 2)) if strokes.any() or boxes.any() else (strokes, boxes)


def _sort(pixels: Rgb, marks: Mask, by_ground: Mask, strokes: Mask, boxes: Mask) -> None:
    """Draw those of the `marks` that are print on `strokes` or `boxes`."""
    outlines = cv2.findContours(marks.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    rims = [np.asarray(outline, np.int32)[:, 0] for outline in outlines if len(outline) >= 8]
    if not 0 < len(rims) < _MOST_MARKS:
        return
    lengths, (across, down) = np.array([len(rim) for rim in rims]), np.concatenate(rims).T
    edged = np.add.reduceat(by_ground[down, across], lengths.cumsum() - lengths, dtype=int)
    letters, ruled = [], False
    for rim in compress(rims, edged >= 0.45 * lengths):  # chromatin fades into its nucleus
        x, y, width, height = cv2.boundingRect(rim)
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
    corners = cv2.approxPolyDP(rim, 1.5, True)[:, 0].tolist()
    sides = [
        sorted((abs(x1 - x0), abs(y1 - y0)))
        for (x0, y0), (x1, y1) in pairwise([*corners, corners[0]])
        if max(x0, x1) > 1 and max(y0, y1) > 1 and min(x0, x1) < shape[1] - 2 and min(y0, y1) < shape[0] - 2
    ]
    straight = sum(length for drift, length in sides if drift <= 1 and length >= longest)
    return straight > 0.6 * sum(length for _, length in sides)


def _lines(rims: list[Ring], marks: Mask, fewest: int) -> list[tuple[int, int, int, int]]:
    """The bounds of each run of letters. Nuclei can fall into line, but are neither so thin nor so close."""
    if len(rims) < fewest:
        return []
    x, y, width, height = np.array([cv2.boundingRect(rim) for rim in rims]).T
    right, bottom, runs, free = x + width, y + height, [], (height >= 5) & (height < 0.15 * len(marks))
    # Row by row, the marks from which a run could start, and those that could follow each.
    alike = free & (np.abs(bottom - bottom[:, None]) <= 1 + height[:, None] // 25) & (x >= x[:, None])
    alike &= (height < 1.7 * height[:, None]) & (1.7 * height > height[:, None])
    starts = np.flatnonzero(free & ((alike & (x - right[:, None] <= 3.4 * height[:, None])).sum(axis=1) >= 2))
    needed = max(fewest, 0.4 * np.count_nonzero(height >= 5))
    if 2 * len(starts) < needed:
        return []
    areas = [np.count_nonzero(marks[b : b + h, a : a + w]) for a, b, w, h in zip(x, y, width, height, strict=True)]
    thin = np.array([len(rim) for rim in rims]) ** 2 > 17 * np.array(areas)
    if np.count_nonzero(thin & free) < 0.6 * needed:
        return []
    for first in starts[np.argsort(x[starts])]:
        level = free & alike[first]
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
    if sum(len(run) for run in runs if len(run) >= min(fewest, 3)) < needed:
        return []
    return [
        (x[run].min() - 3 * size, y[run].min() - size // 2, right[run].max() + 3 * size, bottom[run].max() + size // 2)
        for run in runs
        for size in [height[run].max()]
    ]
