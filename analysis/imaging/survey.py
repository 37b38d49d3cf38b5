"""The first look at an image, before its scale is known: is it a stained smear, and how large are its cells?"""

from dataclasses import dataclass
from functools import cached_property
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging import quality
from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.colour import density
from analysis.imaging.decoding import Picture
from analysis.imaging.focus import RED_CELL_PIXELS, blur_by_part
from analysis.imaging.framing import view
from analysis.imaging.light import measure_light
from analysis.imaging.nuclei import rough_stain
from analysis.imaging.red_cells import cell_mask, red_cell_diameters
from analysis.imaging.rendering import reduced
from analysis.imaging.shapes import closed, opened, rings, stretched
from analysis.results import Survey

SURVEY_SIDE = 1800  # pixels along the longer side: a survey gains nothing from more

_SIDES = (150, 440, 1100, 2200)  # working sizes, tried in turn until the red cells are large enough to measure
_MEASURABLE = 15  # a red cell's diameter in working pixels
_DENSEST_RED_CELL = 1.6  # in green
_LEAST_LIKENESS = 0.5  # a correlation; red cells under five pixels wide give less
_MEASURABLE_IN_BULK = 10  # the same, when a hundred of them average out the pixels


@dataclass(frozen=True, eq=False)
class _Look:
    """The measurements at one working size, in full-image pixels."""

    zoom: float  # full-image pixels to a working pixel
    green: NDArray[np.uint8]  # the working image's green channel, where the stains have most contrast
    red_cells: Plane  # diameters
    nucleus: float | None
    centred: bool
    content: quality.Content

    @cached_property
    def red_cell(self) -> float:
        """The median diameter, or 0."""
        return median(self.red_cells.tolist() or [0])


def survey(picture: Picture) -> Survey:
    """Measure an image's red cells, nuclei and blur, or say why it is unusable."""
    width, height = picture.width, picture.height
    if min(width, height) < 32 or min(width, height) < max(width, height) / 40:
        return Survey(width, height, quality.TOO_SMALL)
    seen = view(picture.pixels)
    pixels, lit = seen.framed()
    shown = [round(side * width / picture.pixels.shape[1]) for side in pixels.shape[1::-1]]
    # Sampled, not averaged: in a wide field averaging would mix glass into every pixel.
    sample = pixels[:: 1 + len(pixels) // 48, :: 1 + pixels.shape[1] // 48]
    looks = [_look(reduced(pixels, _SIDES[0]), lit, shown[0], printed=seen.printed, uneven=False)]
    for side in _SIDES[1:]:
        if looks[-1].green.shape == pixels.shape[:2] or _settled(looks[-1]):
            break
        looks.append(_look(reduced(pixels, side), lit, shown[0], printed=seen.printed, uneven=True))
    look = looks[-1] if _settled(looks[-1]) else max(looks, key=_evidence)
    sharper, softer = _blurs(look, lit)
    problem = quality.problem_in_survey(sample[stretched(lit, sample)], look.content, sharper / look.zoom)
    if not (problem or _settled(look)) and _is_grainy(looks[-1].green):
        problem = quality.LOW_MAGNIFICATION
    return Survey(
        width,
        height,
        problem=problem,
        red_cells=len(look.red_cells),
        red_cell_diameter=round(look.red_cell, 2) or None,
        nucleus_diameter=look.nucleus and round(look.nucleus, 2),
        centred=look.centred,
        blur=round(sharper, 2),
        softer_blur=round(softer, 2),
        glass=round(look.content.glass, 3),
        margin_width=max(width - shown[0], 0),
        margin_height=max(height - shown[1], 0),
        plain=seen.plain,
    )


def _is_grainy(green: NDArray[np.uint8]) -> bool:
    """Whether pixels two apart are hardly alike. Cells are then too small to see, and clumps would pass for them."""
    here, there = green[::3, :-2].astype(np.float32), green[::3, 2:].astype(np.float32)
    return bool(np.square(here - there).mean() > 2 * (1 - _LEAST_LIKENESS) * here.var())


def _blurs(look: _Look, lit: Mask) -> tuple[float, float]:
    """In the sharper parts and in the softer, in full-image pixels."""
    cell = (look.nucleus if look.nucleus and len(look.red_cells) < 3 else look.red_cell) / look.zoom
    side = max(look.green.shape) * RED_CELL_PIXELS / max(cell, RED_CELL_PIXELS)
    green = reduced(look.green, max(side, 64))
    sharper, softer = blur_by_part(green.astype(np.float32), stretched(lit, green))
    zoom = look.zoom * look.green.shape[1] / green.shape[1]
    return sharper * zoom, softer * zoom


def _settled(look: _Look) -> bool:
    """Whether a finer look would add nothing."""
    if look.red_cell / look.zoom < (_MEASURABLE_IN_BULK if len(look.red_cells) >= 100 else _MEASURABLE):
        return False
    return (
        look.content.red_share > 0.3
        or len(look.red_cells) >= 100
        or (look.content.nucleus_share > 0.1 and 0.7 < (look.nucleus or 0) / look.red_cell < 2.2)
    )


def _evidence(look: _Look) -> float:
    """Too coarse a look takes a few clumps for red cells, so many cells count for more than large ones."""
    return look.content.red_share * len(look.red_cells) ** 0.5 + look.content.nucleus_share


def _look(pixels: Rgb, lit: Mask, full_width: int, *, printed: bool, uneven: bool) -> _Look:
    zoom = full_width / pixels.shape[1]
    balanced = measure_light(pixels, lit, uneven=uneven).balance(pixels)
    green, stain = density(balanced[..., 1]), rough_stain(balanced)
    white_cells = opened(closed(stain.leukocytic, 1), 1)
    cells = cell_mask(green, white_cells)
    areas, centred = _nuclei(white_cells, stain.nuclear)
    nucleus = float(np.sqrt(4 / np.pi * median(areas))) if areas else 0.0
    stained = max(int(np.count_nonzero(cells)), 1)
    others = max(int(np.count_nonzero(cells & ~white_cells)), stained // 4, 1)
    diameters = red_cell_diameters(cells, white_cells, least=5)
    # Discs far smaller than a nucleus that fills the view are specks. But if they are many and make up much of the
    # rest, they are red cells, and the "nucleus" is a clump of blasts.
    dwarfed = len(diameters) and nucleus > max(0.15 * min(green.shape), 3 * median(diameters.tolist()))
    if dwarfed and (len(diameters) < 10 or _area(diameters) < 0.15 * others):
        diameters = red_cell_diameters(cells, white_cells, least=0.35 * nucleus)
    step = 1 + max(green.shape) // 100
    densities = density(balanced[::step, ::step])
    sample = densities.reshape(-1, 3).compress(stretched(lit, densities).ravel(), axis=0)
    content = quality.Content(
        stain=np.array(cv2.mean(densities, cells[::step, ::step].view(np.uint8))[:3], np.float32),
        foreign=quality.foreign_share(sample),
        glass=int(np.count_nonzero(sample[:, 1] < 0.1)) / max(len(sample), 1),
        red_cells=len(diameters),
        red_share=_area(diameters) / others,
        nucleus_share=sum(areas) / stained,
        ink=_is_ink(green, nucleus),
        printed=printed,
    )
    return _Look(zoom, balanced[..., 1].copy(), diameters * zoom, nucleus * zoom or None, centred, content)


def _is_ink(green: Plane, nucleus: float) -> bool:
    """Whether even the paler marks are darker than any red cell, though no nucleus is large enough to explain it."""
    if nucleus >= 0.15 * min(green.shape):
        return False
    sample = green[::2, ::2]
    peaks = cv2.dilate(green, np.ones((3, 3), np.uint8))[::2, ::2][sample > 0.15]  # a stroke's rim counts as its core
    return bool(np.count_nonzero(peaks > _DENSEST_RED_CELL) > 0.7 * peaks.size)


def _area(diameters: Plane) -> float:
    return float(np.pi / 4 * (diameters**2).sum())


def _nuclei(white_cells: Mask, nuclear: Mask) -> tuple[list[float], bool]:
    """The area of the nucleus in each large, compact white cell, and whether one lies in the middle of the image."""
    outlines = rings(white_cells)
    largest = max((cv2.contourArea(outline) for outline in outlines), default=0)
    areas, centred = [], False
    for outline in outlines:
        area, (middle, radius) = cv2.contourArea(outline), cv2.minEnclosingCircle(outline)
        if area > max(largest / 4, 20) and area > 0.3 * np.pi * radius**2:
            x, y, width, height = cv2.boundingRect(outline)
            deep = int(np.count_nonzero(nuclear[y : y + height, x : x + width]))
            areas.append(max(deep, 0.55 * area))  # of a blast, the deepest cluster may hold only the rim
            centred |= bool(np.abs(np.array(middle) / white_cells.shape[::-1] - 0.5).max() < 0.15)
    return areas, centred
