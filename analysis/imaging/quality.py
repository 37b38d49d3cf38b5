"""Why an image is unusable. Each message gives the reason and what to do."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.results import Calibration, Layout, Survey

TOO_SMALL = "The image is too small to show a cell; send it at its original size."
TOO_DARK = "The image is too dark; turn up the lamp or lengthen the exposure."
BURNT_OUT = "The image is burnt out, so the stain's colours are lost; turn down the lamp or shorten the exposure."
BLANK = "The image is blank; check that a slide is on the stage and that the exposure is not too bright."
NO_COLOUR = "The image has no colour, so the stain cannot be read; photograph a stained smear in colour."
NO_SMEAR = "This does not look like a stained blood smear; check that it is the right picture."
TOO_THICK = "The smear is too thick here; move towards its tail, where the red cells lie side by side."
OUT_OF_FOCUS = "The image is too blurred to classify cells; focus and photograph the field again."
LOW_MAGNIFICATION = "The magnification is too low to classify cells; use a 40× to 100× objective."
WRONG_PROFILE = "The red cells are the wrong size for this microscope profile; choose the right one, or none."
ONCE_UNUSABLE = "An earlier analysis could not use this image."

POOR = (TOO_DARK, BURNT_OUT, TOO_THICK, OUT_OF_FOCUS)  # no cell is counted there, but a blast may still be made out
MAY_SHOW_BLAST = "It may show a blast: look at it, and exclude it once you have a better one."
BLAST_UNCOUNTED = "an unusable image may show a blast"  # why such a smear is not assessed

ROUGH_SCALE = "Too few red cells could be measured, so the scale is a rough one, from the white cells."
FOUND_ONLY = "At this magnification cells are found but not classified; use a stronger objective or a larger image."
PARTLY_BLURRED = "Part of the image is out of focus, and cells there are unclassified; photograph them again, in focus."

COARSEST = 1.1  # µm a pixel
COARSEST_CLASSIFIED = 0.5  # beyond this chromatin is lost, and blasts begin to pass for mature cells
SOFT, MOST_BLUR = 0.65, 0.8  # µm: a quarter, and then a half, of the blasts that are named when sharp are lost
LEAST_GLASS = 0.12  # of a field; in a single layer of red cells, however close, there is more
_DIMMEST_GLASS = 55  # under this a person cannot check the chromatin
_CLIPPED = 250
_DISCS = ((3, 0.3), (60, 0.1))  # so many red cells, making up so much of the stain, are blood in any colour
_STAINED = 0.15  # an optical density
_SMOOTH = 0.07  # the spread of fine detail: 99% of `train` blasts have over 0.1


@dataclass(frozen=True, eq=False)
class Content:
    """What an image shows, once its white is balanced."""

    stain: Plane  # the mean RGB density of all that is not glass
    foreign: float  # of that area, the part in colours that no blood stain gives
    glass: float  # of the image, the part that is bare
    red_cells: int
    red_share: float  # of the stained area outside white cells, the part that those red cells make up
    nucleus_share: float  # of all stained area, the part inside compact nuclei
    ink: bool  # it is print, whose round letters pass for either
    printed: bool  # a caption or a scale bar was painted over


def problem_in_survey(slide: Rgb, content: Content, blur: float) -> str | None:
    """What is wrong at any scale. `slide` is an [n, 3] sample of its pixels; `blur` is in the pixels of `content`."""
    peaks = np.maximum(np.maximum(slide[:, 0], slide[:, 1]), slide[:, 2])
    if np.count_nonzero(peaks >= _DIMMEST_GLASS) <= 0.05 * len(slide):
        return TOO_DARK
    if content.ink:
        return NO_SMEAR
    if content.stain.max() < 0.04:
        return NO_SMEAR if content.printed else BLANK
    if np.ptp(content.stain) < 0.04 * content.stain.max() and content.foreign < 0.02:
        return NO_SMEAR if content.printed and content.red_share < 0.2 else NO_COLOUR
    return BURNT_OUT if is_burnt_out(slide) else _unlike_blood(content, blur)


def is_burnt_out(slide: Rgb) -> bool:
    """Whether [n, 3] pixels have lost their stain's hue. Glass that is merely white does no harm."""
    white = int(np.count_nonzero(slide[:, 1] >= _CLIPPED)) / max(len(slide), 1)
    if not 0.2 < white < 0.97 or not len(marks := slide[slide[:, 1] < 240]):
        return white > 0.2
    red, blue = marks[:, 0] >= _CLIPPED, marks[:, 2] >= _CLIPPED
    return bool((red & blue).mean() > 0.3 or (white > 0.8 and (red | blue).mean() > 0.3))


def _unlike_blood(content: Content, blur: float) -> str | None:
    """The less usual the colours, the more plainly the shapes must be cells."""
    red, green, blue = content.stain
    if green < 0.8 * red or green < 0.7 * blue:  # blood is pink to violet, at worst grey-blue or straw
        return NO_SMEAR
    if content.glass >= LEAST_GLASS and any(content.red_cells >= n and content.red_share >= part for n, part in _DISCS):
        return None
    nucleated = content.nucleus_share >= 0.03
    if nucleated and content.glass >= 0.25 and content.foreign < 0.3 and green > 1.1 * blue:
        return None
    if content.glass >= 0.5 and content.nucleus_share >= 0.1:  # a cell alone on the glass
        return None
    if content.foreign > 0.1 or green < 1.15 * red or green < 0.95 * blue:
        return NO_SMEAR
    violet = green > 1.3 * blue  # then a tight view may get by on one red cell, and a packed one is judged later
    discs = content.red_cells >= 1 if violet else content.red_cells >= 4 and content.red_share > 0.1
    if nucleated or discs or (violet and content.glass < LEAST_GLASS):
        return None
    # Blood's colours, and no cell to be made out.
    return OUT_OF_FOCUS if blur > 2.5 else LOW_MAGNIFICATION if blur < 1.2 else NO_SMEAR


def foreign_share(densities: Plane) -> float:
    """Of the stained among [n, 3] pixels, the share that absorbs red or blue far more than green."""
    green, other = densities[:, 1], np.maximum(densities[:, 0], densities[:, 2])
    stained = int(np.count_nonzero(np.maximum(green, other) > _STAINED))
    return int(np.count_nonzero((other > _STAINED) & (green + 0.05 < 0.75 * other))) / max(stained, 1)


def unlike_chromatin(nucleus: Plane) -> bool:
    """Whether [n, 3] densities are of ink, pigment or another dye. Stained chromatin, pink to blue, absorbs green."""
    red, green, blue = nucleus.T
    return bool(4 * np.count_nonzero((green < 0.6 * red) | (green < 0.9 * blue)) > len(nucleus))


def has_no_nucleus(green: Plane, body: Mask) -> bool:
    """Whether a body in a window of green densities is smooth, and no denser than the cells around it.

    That is a young red cell, whose blue tint passes for a blast's.
    """
    inner = cv2.erode(body.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
    others = green[~body & (green > _STAINED)]
    if not inner.any() or len(others) < inner.sum() / 4 or np.percentile(green[inner], 90) > np.median(others):
        return False
    return bool((green - cv2.GaussianBlur(green, (0, 0), 4))[inner].std() < _SMOOTH)


def problem_at_scale(survey: Survey, calibration: Calibration) -> str | None:
    """What can be judged only once the scale is known."""
    if calibration.contradicted:
        return WRONG_PROFILE
    if calibration.microns_per_pixel > COARSEST:
        return LOW_MAGNIFICATION
    return OUT_OF_FOCUS if is_blurred(survey.blur, calibration.microns_per_pixel) else None


def is_blurred(blur: float, microns_per_pixel: float, limit: float = MOST_BLUR) -> bool:
    """`blur` is in the image's pixels, and `limit` in µm. Under two pixels, the fault is their size."""
    return blur > max(limit / microns_per_pixel, 2)


def caveat(calibration: Calibration, softer_blur: float = 0.0) -> str | None:
    """What a reader should know about a usable image's cells. `softer_blur` is its survey's."""
    if calibration.microns_per_pixel > COARSEST_CLASSIFIED:
        return FOUND_ONLY
    if calibration.scale_from == "white cells":
        return ROUGH_SCALE
    partly = calibration.layout == Layout.FIELDS and is_blurred(softer_blur, calibration.microns_per_pixel)
    return PARTLY_BLURRED if partly else None
