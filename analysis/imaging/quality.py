"""Why an image is unusable. Each message gives the reason and what to do."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.results import Calibration, Survey

TOO_SMALL = "The image is too small to show a cell; send it at its original size."
TOO_DARK = "The image is too dark; turn up the lamp or lengthen the exposure."
BLANK = "The image is blank; check that a slide is on the stage and that the exposure is not too bright."
NO_COLOUR = "The image has no colour, so the stain cannot be read; photograph a stained smear in colour."
NO_SMEAR = "No stained blood cells can be made out; photograph a thin part of the smear, in focus."
OUT_OF_FOCUS = "The image is too blurred to classify cells; focus and photograph the field again."
LOW_MAGNIFICATION = "The magnification is too low to classify cells; use a 40× to 100× objective."
WRONG_PROFILE = "The red cells are the wrong size for this microscope profile; choose the right one, or none."

ROUGH_SCALE = "Too few red cells could be measured, so the scale is a rough one, from the white cells."
FOUND_ONLY = "At this magnification cells are found but not classified; use a stronger objective or a larger image."

COARSEST = 1.1  # µm a pixel
COARSEST_CLASSIFIED = 0.5  # beyond this chromatin is lost, and blasts begin to pass for mature cells
MOST_BLUR = 0.8  # µm; by then the network misses up to half of the blasts that it finds when sharp
_STAINED = 0.15  # an optical density
_SMOOTH = 0.07  # the spread of fine detail: 99% of `train` blasts have over 0.1


def exposure_problem(pixels: Rgb, shorter_side: int) -> str | None:
    """What is wrong whatever the image shows. `pixels` may be a reduced copy."""
    if shorter_side < 32 or min(pixels.shape[:2]) < 4:
        return TOO_SMALL
    if pixels.max() < 30:
        return TOO_DARK
    if np.ptp(pixels[..., 1]) < 8:
        return BLANK
    return None


def content_problem(stain: Plane, red_cells: int, red_share: float, nucleus_share: float, ink: bool) -> str | None:
    """Whether the image shows stained blood.

    `stain` is the mean RGB density of all that is not glass, and the shares are the parts of that area that are
    recognisably red cells and nuclei. `ink` says that it is print, whose round letters pass for either.
    """
    if stain.max() < 0.04:
        return BLANK
    if np.ptp(stain) < 0.04 * stain.max():
        return NO_COLOUR if red_share else NO_SMEAR
    red, green, blue = stain
    romanowsky = green > 0.8 * red and green > 0.7 * blue  # pink to violet, at worst grey-blue or straw
    typical = green > 1.15 * red and green > 1.3 * blue  # then a thick or tight view may get by on one red cell
    red_blood = red_cells >= 1 if typical else red_cells >= 4 and red_share >= 0.03
    return None if romanowsky and not ink and (red_blood or nucleus_share >= 0.03) else NO_SMEAR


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
    if survey.blur > max(MOST_BLUR / calibration.microns_per_pixel, 2.5):  # under 2.5 pixels, blur is not the fault
        return OUT_OF_FOCUS
    return None


def caveat(calibration: Calibration) -> str | None:
    """What a reader should know about a usable image's cells."""
    if calibration.microns_per_pixel > COARSEST_CLASSIFIED:
        return FOUND_ONLY
    return ROUGH_SCALE if calibration.scale_from == "white cells" else None
