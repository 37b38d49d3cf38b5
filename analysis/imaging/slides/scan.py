"""A slide's pixels, through OpenSlide. Only the levels of its pyramid are read: never its label, macro or texts."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ImageCms

from analysis.imaging.arrays import Rgb
from analysis.imaging.decoding import Picture, Refused
from analysis.imaging.isolation import Died, isolated
from analysis.imaging.slides.files import DAMAGED, check_complete, is_level
from analysis.results import Box

NO_OPENSLIDE = "Whole slides need OpenSlide, which is not installed here; install `wbcportal[slides]`."
UNREADABLE = "The slide is damaged, cut short, or of a kind that OpenSlide cannot read; copy or export it again."
NO_OVERVIEW = "The slide has no small copy of itself that OpenSlide can find; export it as SVS, with its pyramid."

OVERVIEW_SIDE = 2048
TILE = 512  # pixels, of the viewer's tiles
_MOST_OVERVIEW_PIXELS = 64_000_000  # the pyramid's top, all of which is read for an overview
_PIECE = 2048  # pixels: the side of the most that is decoded at once
_IDLE = 6  # scans kept open, since opening a large one takes longer than reading a region

_idle: list[tuple[object, "Scan"]] = []
_lock = threading.Lock()


class Scan:
    """For one thread at a time. After an error OpenSlide reads nothing more, so it is then opened afresh."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._slide = slide = self._open()
        self.width, self.height = slide.dimensions
        self._levels = [level for level, size in enumerate(slide.level_dimensions) if is_level(size, slide.dimensions)]
        self._downsamples = slide.level_downsamples
        self.stated_scale: float | None = None  # µm a pixel
        with suppress(KeyError, ValueError):
            stated = float(slide.properties["openslide.mpp-x"])
            self.stated_scale = stated if 0.01 <= stated <= 20 else None  # beyond that, it is a printer's
        self._to_srgb = None
        with suppress(ImageCms.PyCMSError, OSError):  # as for a field, a profile that does not fit is ignored
            if profile := slide.color_profile:
                self._to_srgb = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "RGB", "RGB")

    def close(self) -> None:
        self._slide.close()

    def downsample(self, most: float) -> float:
        """That of the coarsest level which is reduced no more than this."""
        return self._downsamples[self._level(most)]

    def read(self, box: Box, downsample: float = 1) -> Rgb:
        """A box of the full picture in sRGB, white where nothing was scanned. Raises Refused for a damaged tile."""
        level = self._level(downsample * 1.02)
        reduction = self._downsamples[level]
        spans = box[2] - box[0], box[3] - box[1]
        sizes = [max(1, math.ceil(span / downsample)) for span in spans]
        step = max(1, int(_PIECE * reduction / downsample))
        pixels = np.empty((sizes[1], sizes[0], 3), np.uint8)
        across, down = (span / size for span, size in zip(spans, sizes, strict=True))
        for (x0, x1), (y0, y1) in product(*(pairwise([*range(0, size, step), size]) for size in sizes)):
            corner = box[0] + round(x0 * across), box[1] + round(y0 * down)
            size = max(1, round((x1 - x0) * across / reduction)), max(1, round((y1 - y0) * down / reduction))
            piece = self._piece(corner, level, size)
            pixels[y0:y1, x0:x1] = cv2.resize(piece, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)
        return pixels

    def overview(self) -> Picture:
        downsample = max(1, self.width / OVERVIEW_SIDE, self.height / OVERVIEW_SIDE)
        if self.width * self.height / self.downsample(math.inf) ** 2 > _MOST_OVERVIEW_PIXELS:
            raise Refused(NO_OVERVIEW)
        downsample = max(downsample, self.downsample(3 * downsample))  # somewhat smaller, if that is far less to read
        return Picture(self.read((0, 0, self.width, self.height), downsample), self.width, self.height)

    def tile(self, halvings: int, column: int, row: int) -> Rgb | None:
        """One of the viewer's tiles, or None beyond the slide."""
        side = TILE << min(halvings, 32)
        left, top = column * side, row * side
        if halvings > 32 or left >= self.width or top >= self.height:
            return None
        return self.read((left, top, min(left + side, self.width), min(top + side, self.height)), 2**halvings)

    def _level(self, most: float) -> int:
        return max(level for level in self._levels if not level or self._downsamples[level] <= most)

    def _open(self) -> Any:
        try:
            import openslide
        except ImportError as error:
            raise Refused(NO_OPENSLIDE) from error
        try:
            slide = openslide.OpenSlide(self._path)
        except openslide.OpenSlideError as error:
            raise Refused(UNREADABLE) from error
        slide.set_cache(_tile_cache())
        return slide

    def _piece(self, corner: tuple[int, int], level: int, size: tuple[int, int]) -> Rgb:
        from openslide import OpenSlideError

        try:
            image = self._slide.read_region(corner, level, size)
        except OpenSlideError as error:
            self._slide = self._open()
            raise Refused(DAMAGED) from error
        rgba = np.asarray(image)
        if self._to_srgb:
            pixels = np.array(self._to_srgb.apply(image.convert("RGB")))
        else:
            pixels = np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), np.uint8)
        if rgba[..., 3].min() < 128:
            pixels[rgba[..., 3] < 128] = 255
        return pixels


@cache
def _tile_cache() -> Any:
    from openslide import OpenSlideCache

    return OpenSlideCache(32 * 2**20)  # one for all scans


@contextmanager
def opened(path: Path) -> Iterator[Scan]:
    """A scan that no other thread has. Raises Refused, and OSError if there is no such file."""
    status = path.stat()
    key = path, status.st_size, status.st_mtime_ns
    with _lock:
        at = next((index for index, (kept, _) in enumerate(_idle) if kept == key), None)
        scan = None if at is None else _idle.pop(at)[1]
    scan = scan or Scan(path)
    yield scan
    with _lock:
        _idle.append((key, scan))
        del _idle[:-_IDLE]


def checked_size(path: Path) -> tuple[int, int]:
    """A new slide's width and height. Raises Refused unless it is all there and its overview can be read."""
    try:
        [size] = isolated(_checked_size, path.resolve(), seconds=120)
    except (Died, MemoryError) as error:
        raise Refused(UNREADABLE) from error
    return size


def _checked_size(path: Path) -> Iterator[tuple[int, int]]:
    check_complete(path)
    with closing(Scan(path)) as scan:  # or Windows would not let the file be moved
        scan.overview()
    yield scan.width, scan.height
