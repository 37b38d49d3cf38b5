"""An image at a known scale, from which windows are cut."""

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Mask, Plane, Point
from analysis.imaging.decoding import Picture
from analysis.imaging.framing import view
from analysis.imaging.light import measure_light, whiten
from analysis.imaging.rendering import cut, overlap, reduced
from analysis.methods.window import MICRONS, PIXELS, Window

SEARCH_MICRONS = 0.45  # a pixel of the reduced copy on which nuclei are sought
_WIDE_FIELD = 80.0  # µm: from here on, every part of a field has glass by which to correct uneven light


class Scene:
    def __init__(self, picture: Picture, microns_per_pixel: float) -> None:
        self.picture, self.microns_per_pixel = picture, microns_per_pixel
        seen = view(picture.pixels, plain=picture.plain)
        left, top, right, bottom = seen.frame
        self.middle = picture.width * (left + right) / 2, picture.height * (top + bottom) / 2
        self.span = max(picture.width, picture.height) * microns_per_pixel  # µm
        self._pixels, small = seen.pixels, reduced(seen.pixels, self.span / SEARCH_MICRONS)
        self._light = measure_light(small, seen.lit, uneven=self.span > _WIDE_FIELD)
        self.overview = self._light.balance(small)  # the whole image, at SEARCH_MICRONS a pixel unless it is coarser
        self._lit = None if seen.lit.all() else seen.lit * np.uint8(255)
        self._side = MICRONS / microns_per_pixel

    def window(self, place: Point) -> Window:
        lit = self._inside(place) if self._lit is None else self.cut(self._lit, place, 0) > 127
        glass = self._light.glass_at(place[0] / self.picture.width, place[1] / self.picture.height)
        pixels = whiten(self.cut(self._pixels, place, GLASS), glass)
        return Window(np.asarray(cv2.copyTo(pixels, lit.view(np.uint8), np.full_like(pixels, GLASS))), lit, glass)

    def _inside(self, place: Point) -> Mask:
        """The part of a window that is within the image."""
        *_, left, right = overlap(place[0] - self._side / 2, self._side, self.picture.width, PIXELS)
        *_, top, bottom = overlap(place[1] - self._side / 2, self._side, self.picture.height, PIXELS)
        inside = np.zeros((PIXELS, PIXELS), bool)
        inside[top:bottom, left:right] = True
        return inside

    def cut(self, pixels: np.ndarray, place: Point, fill: int) -> np.ndarray:
        """The window around a place, from any array that covers the whole image."""
        across, down = pixels.shape[1] / self.picture.width, pixels.shape[0] / self.picture.height
        return cut(pixels, (place[0] * across, place[1] * down), self._side * across, PIXELS, fill)

    def placed(self, points: np.ndarray, place: Point) -> Plane:
        """Pixels of the window around `place`, in full-image coordinates."""
        return (((points + 0.5) / PIXELS - 0.5) * self._side + place).astype(np.float32)
