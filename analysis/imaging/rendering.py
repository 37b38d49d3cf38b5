"""Views of a picture: a window around a cell, a reduced copy, a JPEG."""

from io import BytesIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from analysis.imaging.arrays import GLASS, Point, Rgb
from analysis.imaging.decoding import Picture


def window(picture: Picture, centre: Point, side: float, size: int) -> Rgb:
    """The square of `side` around `centre`, both in full-image pixels, as [size, size, 3]; glass beyond the edge."""
    kept = picture.pixels.shape[1] / picture.width
    return cut(picture.pixels, (centre[0] * kept, centre[1] * kept), side * kept, size, GLASS)


def cut(pixels: NDArray[np.uint8], centre: Point, side: float, size: int, fill: int) -> NDArray[np.uint8]:
    """A square of an array, shrunk by area averaging or enlarged by cubic interpolation, `fill` beyond its edge."""
    zoom, corner = size / side, np.array(centre) - side / 2
    if zoom > 1:
        shift = (0.5 - corner) * zoom - 0.5  # OpenCV counts from the middle of a pixel
        matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
        enlarged = cv2.warpAffine(pixels, matrix, (size, size), flags=cv2.INTER_CUBIC, borderValue=(fill,) * 3)
        return np.asarray(enlarged, np.uint8)
    result = np.full((size, size, *pixels.shape[2:]), fill, np.uint8)
    source = np.clip(np.rint([corner, corner + side]), 0, pixels.shape[1::-1]).astype(int)
    (x0, y0), (x1, y1) = source
    (left, top), (right, bottom) = np.clip(np.rint((source - corner) * zoom), 0, size).astype(int)
    if right > left and bottom > top:
        shrunk = cv2.resize(pixels[y0:y1, x0:x1], (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        result[top:bottom, left:right] = shrunk
    return result


def reduced(pixels: Rgb, longest: float) -> Rgb:
    """The image with its longer side at most `longest` pixels, by area averaging."""
    height, width = pixels.shape[:2]
    zoom = longest / max(height, width)
    if zoom >= 1:
        return pixels
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def to_jpeg(pixels: Rgb, *, longest: int | None = None) -> bytes:
    """A JPEG with no metadata. Colour keeps its full resolution, since granules are a few pixels wide."""
    file = BytesIO()
    Image.fromarray(reduced(pixels, longest) if longest else pixels).save(file, "JPEG", quality=90, subsampling=0)
    return file.getvalue()
