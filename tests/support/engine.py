"""Taking one image's pixels through the engine."""

import cv2
import numpy as np

from analysis import methods
from analysis.imaging.decoding import Picture
from analysis.pipeline import calibrate, examine, survey


def picture_of(pixels):
    return Picture(np.ascontiguousarray(pixels, np.uint8), pixels.shape[1], pixels.shape[0])


def examined(pixels, calibration=None):
    picture = picture_of(pixels)
    surveyed = survey(picture)
    return examine(methods.load("neural"), picture, surveyed, calibration or calibrate([surveyed])[0])


def resized(pixels, zoom):
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def labels_at(cells, places, zoom=1.0):
    """The labels of the cells whose outlines hold each place."""
    return [
        [cell.label for cell in cells if cv2.pointPolygonTest(cell.outline, (x * zoom, y * zoom), False) > 0]
        for x, y in places
    ]
