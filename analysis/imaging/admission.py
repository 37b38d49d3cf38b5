"""First contact with a file's bytes. It takes place in a child process, so a file that kills a decoder fails alone."""

import hashlib
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from analysis.imaging.decoding import DAMAGED, Picture, decode, page_numbers
from analysis.imaging.isolation import Died, isolated
from analysis.imaging.limits import Refused
from analysis.results import Survey

SECONDS, SECONDS_A_MEGABYTE, MOST_SECONDS = 20.0, 2, 120  # for each page
GLANCE = 500  # pixels along the longer side, to which a JPEG may be halved
GREYS = range(126, 148)  # what a JPEG's 128 becomes in sRGB, under the usual profiles

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    number: int
    width: int  # upright
    height: int
    fingerprint: str  # of its pixels at a glance, whatever the metadata; empty if they are all alike


def pages(data: bytes) -> list[Page]:
    """Raises Refused unless every page decodes to its end."""
    return list(_apart(_pages, data))


def pictures(data: bytes, enough: float = math.inf) -> Generator[tuple[int, Picture], None, None]:
    """Each page's number, and what `decode` makes of it. Raises Refused. Close it, to free its child."""
    return _apart(_pictures, data, enough)


def surveyed(data: bytes) -> Generator[tuple[int, Picture, Survey], None, None]:
    """As `pictures`, with each one's survey. That is many small steps, which threads could not take side by side."""
    return _apart(_surveyed, data)


def _apart(generate: Callable[..., Iterator[T]], data: bytes, *arguments: object) -> Generator[T, None, None]:
    seconds = min(SECONDS + SECONDS_A_MEGABYTE * len(data) / 2**20, MOST_SECONDS)
    try:
        yield from isolated(generate, data, *arguments, seconds=seconds)
    except (Died, MemoryError) as error:
        raise Refused("The file crashed its decoder, or took too long to decode; export it again.") from error


def _pictures(data: bytes, enough: float) -> Iterator[tuple[int, Picture]]:
    for number in page_numbers(data):
        picture = decode(data, number, enough)
        if data.startswith(b"\xff\xd8") and _ran_dry(data, picture, enough):
            raise Refused(DAMAGED)
        yield number, picture


def _surveyed(data: bytes) -> Iterator[tuple[int, Picture, Survey]]:
    from analysis.imaging.survey import SURVEY_SIDE, survey  # OpenCV, which a child that only admits files is spared

    for number, picture in _pictures(data, SURVEY_SIDE):
        yield number, picture, survey(picture)


def _ran_dry(jpeg: bytes, picture: Picture, enough: float) -> bool:
    """Whether it lost some data but kept its end mark. libjpeg then fills the rest with grey, and raises nothing.

    A picture may also be grey of itself, but then more bytes before the mark change nothing.
    """
    corners = picture.pixels[[0, 0, -1, -1], [0, -1, 0, -1]]  # it may have been turned
    if not any(all(level in GREYS for level in corner) for corner in corners.tolist()):
        return False
    start, mark, trailer = jpeg.rpartition(b"\xff\xd9")
    longer = start + bytes(range(255)) + mark + trailer
    return bool(mark) and not np.array_equal(decode(longer, 0, enough).pixels, picture.pixels)


def _pages(data: bytes) -> Iterator[Page]:
    for number, picture in _pictures(data, GLANCE):
        samples = picture.pixels.reshape(-1)
        flat = (samples[3:] == samples[:-3]).all()
        yield Page(number, picture.width, picture.height, "" if flat else hashlib.sha256(samples.data).hexdigest())
