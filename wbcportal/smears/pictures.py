"""A stored image's pixels. The analysis, the viewer and the exports all get them here."""

import math

from analysis.imaging.decoding import Picture, decode
from wbcportal.smears.models import Image


def picture_of(image: Image, enough: float = math.inf) -> Picture:
    """It may be reduced, down to `enough` pixels along its longer side."""
    return decode(image.original.read(), image.page, enough)
