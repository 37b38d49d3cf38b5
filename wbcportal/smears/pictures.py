"""A stored image's pixels. The analysis, the viewer and the exports all get them here."""

from analysis.imaging.decoding import Picture, decode
from wbcportal.smears.models import Image


def picture_of(image: Image) -> Picture:
    return decode(image.original.read(), image.page)
