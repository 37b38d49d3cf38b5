"""A slide's scale, and where its red cells lie side by side.

The overview shows how dense the film is, but not which density is a monolayer: that depends on the stain. So small
windows are read at full size where the overview is of each density, and those with most free red cells decide.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.imaging import quality
from analysis.imaging.arrays import Mask, Plane
from analysis.imaging.decoding import Picture, Refused
from analysis.imaging.light import measure_light
from analysis.imaging.scale import RED_CELL
from analysis.imaging.slides.regions import Grid
from analysis.imaging.slides.scan import Scan
from analysis.imaging.survey import survey
from analysis.results import Calibration, Layout, Survey

TOO_COARSE = "The scan is too coarse to classify cells ({:.3g} µm a pixel); scan the slide at 40× or more."
NO_MONOLAYER = (
    "No monolayer was found: the film is too thick or too thin, or the scan too coarse or blurred to show red cells. "
    "Scan the thin part of a well-spread film at 40× or more."
)
OUT_OF_FOCUS = "The scan is too blurred to classify cells; focus and scan the slide again."

_WINDOW = 768  # pixels
_WINDOWS = 20  # spread over the film's area, and as many again over its range of densities
_FEWEST_CELLS = 6  # in a window; fewer discs may be blots, and would set a wrong scale
_FEWEST_FREE = 0.06  # the share of a window under free red cells; a monolayer has 0.15 to 0.35
_POOREST = 0.03  # that times the share of bare glass; three layers of cells have less
_BAND = (0.55, 1.45)  # the monolayer's densities, against that of the best windows
_AGREES = 1.3  # red cells of 5.5 to 9.4 µm, by the stated scale, bear it out


class Unusable(Exception):
    """The slide can give no cells. The message has the reason, and what to do."""


@dataclass(frozen=True, eq=False)
class Monolayer:
    calibration: Calibration
    glass: Plane  # [3], the colour of bare glass
    squares: Mask  # [rows, columns] of the slide's grid


@dataclass(frozen=True, eq=False)
class _Window:
    middle: tuple[float, float]
    survey: Survey
    glass: Plane
    merit: float


def find_monolayer(scan: Scan) -> Monolayer:
    """Raises Unusable, or Refused for a damaged slide."""
    green = scan.overview().pixels[..., 1].astype(np.float32)
    windows = _windows(scan, green)
    best = max(window.merit for window in windows)
    if best < _POOREST:
        coarse = (scan.stated_scale or 0) > quality.COARSEST_CLASSIFIED
        raise Unusable(TOO_COARSE.format(scan.stated_scale) if coarse else NO_MONOLAYER)
    good = [window for window in windows if window.merit >= 0.6 * best]
    calibration = _calibration(scan, good)
    if calibration.microns_per_pixel > quality.COARSEST:
        raise Unusable(TOO_COARSE.format(calibration.microns_per_pixel))
    if all(quality.problem_at_scale(window.survey, calibration) for window in good):
        raise Unusable(OUT_OF_FOCUS)

    grid = Grid(scan.width, scan.height, calibration.microns_per_pixel)
    glass = np.median([window.glass for window in good], axis=0).astype(np.float32)
    # The median of its neighbours, or a square would be left out for the very clump of blasts that darkens it.
    levels = cv2.medianBlur(cv2.resize(green, (grid.columns, grid.rows), interpolation=cv2.INTER_AREA), 5)
    densities = np.log(glass[1] / np.maximum(levels, 1))
    usual = np.quantile([densities.flat[grid.number_at(*window.middle) - 1] for window in good], 0.5, method="higher")
    squares = (densities > _BAND[0] * usual) & (densities < _BAND[1] * usual)
    if not squares.any():
        raise Unusable(NO_MONOLAYER)
    return Monolayer(calibration, glass, squares)


def _windows(scan: Scan, green: Plane) -> list[_Window]:
    columns, rows = (max(1, side // _WINDOW) for side in (scan.width, scan.height))
    levels = cv2.resize(green, (columns, rows), interpolation=cv2.INTER_AREA).ravel()
    darkest_first = np.argsort(levels, kind="stable")
    film = darkest_first[: max(np.count_nonzero(levels < 0.96 * levels.max()), min(len(levels), 2 * _WINDOWS))]
    steps, ordered = (np.arange(_WINDOWS) + 0.5) / _WINDOWS, levels[film]
    by_area = (steps * len(film)).astype(int)
    by_density = np.searchsorted(ordered, ordered[0] + steps * np.ptp(ordered)).clip(max=len(film) - 1)
    windows, damage = [], None
    for number in film[np.union1d(by_area, by_density)].tolist():
        left, top = number % columns * scan.width // columns, number // columns * scan.height // rows
        try:
            windows.append(_window(scan, left, top))
        except Refused as refusal:  # the other windows will do; a region that is read there fails for all to see
            damage = refusal
    if damage and not any(window.merit >= _POOREST for window in windows):
        raise damage
    return windows


def _window(scan: Scan, left: int, top: int) -> _Window:
    width, height = min(_WINDOW, scan.width), min(_WINDOW, scan.height)
    pixels = scan.read((left, top, left + width, top + height))
    seen = survey(Picture(pixels, width, height))
    glass = measure_light(pixels, uneven=False).glass[0, 0]
    free = seen.red_cells * math.pi / 4 * (seen.red_cell_diameter or 0) ** 2 / (width * height)
    densities = np.log(glass[1] / np.maximum(pixels[::3, ::3, 1], 1))
    bare = np.mean(densities < min(0.12, 0.3 * np.quantile(densities, 0.95)))
    merit = 0.0 if seen.problem or seen.red_cells < _FEWEST_CELLS or free < _FEWEST_FREE else float(free * bare)
    return _Window((left + width / 2, top + height / 2), seen, glass, merit)


def _calibration(scan: Scan, windows: list[_Window]) -> Calibration:
    diameter = np.median([window.survey.red_cell_diameter or 0 for window in windows])
    measured = Calibration(round(RED_CELL / float(diameter), 4), Layout.FIELDS, "red cells")
    if (stated := scan.stated_scale) and 1 / _AGREES <= stated / measured.microns_per_pixel <= _AGREES:
        return replace(measured, microns_per_pixel=round(stated, 4), scale_from="the scanner")
    return measured
