"""The square of an image in which either method looks at one cell."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.imaging import focus
from analysis.imaging.arrays import GLASS, Mask, Plane, Rgb
from analysis.imaging.light import whiten
from analysis.imaging.shapes import filled, parted, rings
from analysis.results import Ring

MICRONS = 30.0
PIXELS = 160
MICRONS_PER_PIXEL = MICRONS / PIXELS

_SMALLEST_RADIUS = 3.0  # µm, of a white cell
_WAISTLESS = 0.96  # a region that fills this much of its hull


@dataclass(frozen=True, eq=False)
class Window:
    pixels: Rgb  # white-balanced, and glass wherever it is not lit
    lit: Mask  # False beyond the edge of the image or of the eyepiece
    glass: Plane  # [3], the colour that bare glass had before the white was balanced

    def blur(self) -> float:
        """In µm, as `focus.blur` defines it."""
        green = cv2.resize(self.pixels[..., 1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return focus.blur(green.astype(np.float32), self.lit[::2, ::2].copy()) * 2 * MICRONS_PER_PIXEL

    def as_photographed(self) -> Rgb:
        return whiten(self.pixels, np.float32(GLASS * GLASS) / self.glass)


def central(mask: Mask) -> Mask:
    """The region that best covers the middle, without holes."""
    return filled(_central_ring(mask), mask.shape)


def central_cell(mask: Mask) -> Mask:
    """The `central` region; where that is two cells outlined as one, it is parted at the waist."""
    outline = _central_ring(mask)
    region = filled(outline, mask.shape)
    if not outline or cv2.contourArea(outline[0]) > _WAISTLESS * cv2.contourArea(cv2.convexHull(outline[0])):
        return region
    return parted(region, _SMALLEST_RADIUS / MICRONS_PER_PIXEL)


def _central_ring(mask: Mask) -> list[Ring]:
    middle = mask.shape[1] / 2, mask.shape[0] / 2
    return sorted(rings(mask), key=lambda ring: cv2.pointPolygonTest(ring, middle, True))[-1:]


def from_middle(pixels: int) -> Plane:
    """[pixels, pixels]: each pixel's distance in µm from the middle of a window."""
    line = (np.arange(pixels, dtype=np.float32) - (pixels - 1) / 2) * np.float32(MICRONS / pixels)
    return np.hypot(line[:, None], line)
