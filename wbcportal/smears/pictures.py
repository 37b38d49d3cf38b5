"""A stored image's pixels. The analysis, the viewer and the exports all get them here."""

import math

from analysis.imaging.decoding import Picture, decode
from analysis.imaging.slides.regions import read_region
from analysis.imaging.slides.scan import opened
from wbcportal.smears.models import Image, Kind
from wbcportal.smears.slide_files import local_path


def picture_of(image: Image, enough: float = math.inf) -> Picture:
    """It may be reduced, down to `enough` pixels along its longer side. A slide's is its overview."""
    if image.kind == Kind.REGION:
        return read_region(local_path(image.original), image.region)
    if image.kind == Kind.SLIDE:
        with opened(local_path(image.original)) as scan:
            return scan.overview()
    return decode(image.original.read(), image.page, enough)
