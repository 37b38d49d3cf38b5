"""Red-cell diameters, the one ruler that every smear carries."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane
from analysis.imaging.shapes import inscribed_discs

_RAYS = np.exp(2j * np.pi * np.arange(24) / 24).astype(np.complex64)
_STEPS = np.linspace(0.8, 1.6, 21, dtype=np.float32)  # along a ray, in inscribed radii
_PROBES = np.outer(_RAYS, _STEPS).ravel()
_MOST_DISCS = 1500
_MOST_OVAL = 1.16  # a mean radius beyond this many inscribed ones is that of cells that overlap, as in rouleaux


def cell_mask(green: Plane, white_cells: Mask) -> Mask:
    """Where cells lie, from the green density: edges at half a red cell's density, central pallors filled."""
    others = green[~white_cells]
    if not others.size:
        return white_cells
    levels = (others[:: 1 + others.size // 20_000] * 200).clip(0, 255).astype(np.uint8)
    split = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] / 200
    mask = ((green > max(split, 0.05)) | white_cells).astype(np.uint8)
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    # A pallor is convex; the glass enclosed between touching cells has hollow sides.
    pallors = [
        outline
        for index, outline in enumerate(outlines)
        if family[0, index, 3] >= 0 and cv2.contourArea(outline) >= 0.86 * cv2.contourArea(cv2.convexHull(outline))
    ]
    return cv2.fillPoly(mask, pallors, (1,)) > 0


def red_cell_diameters(cells: Mask, white_cells: Mask, least: float) -> Plane:
    """The diameter in pixels of each red cell that has most of its rim against glass and is at least `least` wide.

    Rays from the middle of each inscribed disc find the rim, so a cell that touches others or the edge still counts.
    """
    centres, radii = inscribed_discs(cells, least / 2)
    kept = ~white_cells[centres[:, 1], centres[:, 0]]
    step = 1 + int(kept.sum()) // _MOST_DISCS
    middles = (centres[kept] @ np.array([1, 1j])).astype(np.complex64)[::step]
    radii = radii[kept][::step]
    if not len(radii):
        return radii
    across, down = (part(middles)[:, None] + radii[:, None] * part(_PROBES) for part in (np.real, np.imag))
    # 0 on glass; 1 where a ray cannot end, which includes the space beyond the image.
    blocked = cv2.remap(cells.view(np.uint8), across, down, cv2.INTER_NEAREST, borderValue=(1,))
    blocked = blocked.reshape(len(radii), len(_RAYS), -1)
    first = blocked.argmin(axis=2)
    ends = (first > 0) | (blocked[..., 0] == 0)
    reach = (_STEPS[first] - (_STEPS[1] - _STEPS[0]) / 2) * radii[:, None]
    free = ends.mean(axis=1) >= 0.6
    ends, reach, middles, radii = ends[free], reach[free], middles[free], radii[free]
    radius = (reach * ends).sum(axis=1) / ends.sum(axis=1)
    wobble = np.sqrt(((reach - radius[:, None]) ** 2 * ends).sum(axis=1) / ends.sum(axis=1))
    inner = (middles[:, None] + 0.6 * radius[:, None] * _RAYS).round()
    rows, columns = inner.imag.astype(int).clip(0, len(cells) - 1), inner.real.astype(int).clip(0, cells.shape[1] - 1)
    red = (wobble < 0.16 * radius) & (white_cells[rows, columns].mean(axis=1) < 0.2)
    middles, radius = middles[red], np.minimum(radius, _MOST_OVAL * radii)[red]
    apart = sum(np.square(line[:, None] - line) for line in (middles.real, middles.imag))
    repeats = np.tril(apart < np.square(radius, dtype=np.float32), -1).any(axis=1)
    return _commonest(2 * radius[~repeats]).astype(np.float32)


def _commonest(diameters: Plane) -> Plane:
    """Those near the commonest size, weighted by diameter, which leaves out both specks and clumps."""
    if not len(diameters):
        return diameters
    sizes, ranked = np.log(diameters), np.sort(diameters)
    below, above = np.append(0, ranked.cumsum())[np.log(ranked).searchsorted([sizes - 0.2, sizes + 0.2])]
    return diameters[np.abs(sizes - sizes[(above - below).argmax()]) < 0.35]
