"""Views of a picture: a window around a cell, a reduced copy, a JPEG."""

import math
from collections.abc import Sequence
from io import BytesIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from analysis.imaging.arrays import GLASS, Point, Rgb
from analysis.imaging.decoding import Picture

_LARGE = 2**23  # samples: too many to interpolate before they are halved


def window(picture: Picture, centre: Point, side: float, size: int) -> Rgb:
    """The square of `side` around `centre`, both in full-image pixels, as [size, size, 3]; glass beyond the edge."""
    kept = picture.pixels.shape[1] / picture.width
    return cut(picture.pixels, (centre[0] * kept, centre[1] * kept), side * kept, size, GLASS)


def around(picture: Picture, box: Sequence[int], side: float, size: int) -> Rgb:
    """The `window` on the middle of a box."""
    x0, y0, x1, y1 = box
    return window(picture, ((x0 + x1) / 2, (y0 + y1) / 2), side, size)


def cut(pixels: NDArray[np.uint8], centre: Point, side: float, size: int, fill: int) -> NDArray[np.uint8]:
    """A square of an array, shrunk by area averaging or enlarged by cubic interpolation, `fill` beyond its edge."""
    zoom, corner = size / side, (centre[0] - side / 2, centre[1] - side / 2)
    if zoom > 1:
        shift = [(0.5 - start) * zoom - 0.5 for start in corner]  # OpenCV counts from the middle of a pixel
        matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
        enlarged = cv2.warpAffine(pixels, matrix, (size, size), flags=cv2.INTER_CUBIC, borderValue=(fill,) * 3)
        return np.asarray(enlarged, np.uint8)
    result = np.full((size, size, *pixels.shape[2:]), fill, np.uint8)
    x0, x1, left, right = overlap(corner[0], side, pixels.shape[1], size)
    y0, y1, top, bottom = overlap(corner[1], side, pixels.shape[0], size)
    if right > left and bottom > top:
        result[top:bottom, left:right] = _shrunk(pixels[y0:y1, x0:x1], right - left, bottom - top)
    return result


def overlap(start: float, side: float, length: int, size: int) -> tuple[int, int, int, int]:
    """Along one axis: the pixels that a square covers of an image's `length`, then their place among its own `size`."""
    first, last = (min(max(round(edge), 0), length) for edge in (start, start + side))
    near, far = (min(max(round((edge - start) * size / side), 0), size) for edge in (first, last))
    return first, last, near, far


def reduced(pixels: Rgb, longest: float) -> Rgb:
    """The image with its longer side at most `longest` pixels, by area averaging."""
    height, width = pixels.shape[:2]
    zoom = longest / max(height, width)
    if zoom >= 1:
        return pixels
    return _shrunk(pixels, max(1, round(width * zoom)), max(1, round(height * zoom)))


def _shrunk(pixels: np.ndarray, width: int, height: int) -> NDArray[np.uint8]:
    """Area averaging, as interpolation and exact halvings, which OpenCV does several times as fast as other ratios."""
    while min(pixels.shape[1] / width, pixels.shape[0] / height) >= (2 if pixels.size > _LARGE else 4):
        pixels = _halved(pixels)
    halvings = max(0, round(math.log2(pixels.shape[1] / width)))
    pixels = np.asarray(cv2.resize(pixels, (width << halvings, height << halvings)))
    for _ in range(halvings):
        pixels = _halved(pixels)
    return pixels


def _halved(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def to_jpeg(pixels: Rgb, *, longest: int | None = None) -> bytes:
    """A JPEG with no metadata. Colour keeps its full resolution, since granules are a few pixels wide."""
    file = BytesIO()
    Image.fromarray(reduced(pixels, longest) if longest else pixels).save(file, "JPEG", quality=90, subsampling=0)
    return file.getvalue()
