"""Telling a scanned slide from a TIFF of fields, by its content."""

import os
import struct
from pathlib import Path
from typing import IO

import tifffile

from analysis.imaging.decoding import KEPT_PIXELS
from analysis.imaging.limits import MAX_BYTES, MAX_PAGES, MAX_PIXELS, MAX_SLIDE_BYTES, Refused
from analysis.imaging.tiffs import SIGNATURES

TOO_LARGE = f"The slide is larger than {MAX_SLIDE_BYTES // 2**30} GB; scan only the thin part of the film."
DAMAGED = "The slide is damaged or cut short; copy or export it again."

_NDPI_TAG = 65420


def is_slide(file: IO[bytes]) -> bool:
    """Reads only the file's directories, and leaves it at its start."""
    size = file.seek(0, os.SEEK_END)
    try:
        file.seek(0)
        return file.read(4) in SIGNATURES and (_is_ndpi(file) or _is_pyramid(file))
    except Exception:  # a damaged TIFF, which whoever reads it will refuse
        return size > MAX_BYTES
    finally:
        file.seek(0)


def is_level(size: tuple[int, int], full: tuple[int, int]) -> bool:
    """Whether a (width, height) is the full picture's shape. A label or a photograph of the slide has its own."""
    return abs(size[0] * full[1] / full[0] - size[1]) <= 2 + 0.01 * size[1]


def check_complete(path: Path) -> None:
    """Raises Refused for a file that ends before its last tile: OpenSlide would notice only on reading that one."""
    size = path.stat().st_size
    if size > MAX_SLIDE_BYTES:
        raise Refused(TOO_LARGE)
    with path.open("rb") as file:
        if _is_ndpi(file):  # its directories follow their pictures, so OpenSlide does notice
            return
        try:
            with _open(file) as tiff:
                ends = [max(map(sum, zip(p.dataoffsets, p.databytecounts, strict=True))) for p in _pages(tiff)]
        except Exception as error:
            raise Refused(DAMAGED) from error
    if not ends or max(ends) > size:
        raise Refused(DAMAGED)


def _open(file: IO[bytes]) -> tifffile.TiffFile:
    return tifffile.TiffFile(file, offset=0, name="slide", is_ndpi=False, _multifile=False)


def _pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    return [page.aspage() for _, page in zip(range(MAX_PAGES), tiff.pages, strict=False)]


def _is_ndpi(file: IO[bytes]) -> bool:
    """NDPI has a TIFF's signature, but 64 bits for the place of its first directory, and a tag of its own there."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    signature, start = struct.unpack("<4sQ", file.read(12))
    if signature != SIGNATURES[0] or start >= size:
        return False
    file.seek(start)
    entries = file.read(12 * int.from_bytes(file.read(2), "little"))
    return any(int.from_bytes(entries[at : at + 2], "little") == _NDPI_TAG for at in range(0, len(entries), 12))


def _is_pyramid(file: IO[bytes]) -> bool:
    with _open(file) as tiff:
        first, *rest = _pages(tiff)
        full, pixels = (first.imagewidth, first.imagelength), first.imagewidth * first.imagelength
        if not first.is_tiled:
            return False
        if first.description.startswith("Aperio") or pixels > MAX_PIXELS:
            return True
        smaller = [page for page in rest if page.imagewidth < first.imagewidth]
        levels = [page for page in smaller if page.is_tiled and is_level((page.imagewidth, page.imagelength), full)]
        if not levels and not first.subifds:
            return False
        # A camera's field may carry previews. Any other small picture beside a pyramid may be its label.
        if any(page not in levels or not page.is_reduced for page in smaller):
            return True
        return bool(levels) and len(smaller) == len(rest) and pixels > KEPT_PIXELS
