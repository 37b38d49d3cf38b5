"""Whole slides built from square fields, in the layouts of three kinds of file. No real scan is at hand."""

import struct
from functools import cache
from io import BytesIO

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from analysis.labels import Label
from analysis.synthetic.smears import _Film

FIELD, TILE, MICRONS = 1024, 256, 0.25
NAME = "Quillfeather"  # the patient's, which a scanner copies into a slide's texts
INK = (0, 255, 0)  # the colour of the label and of the macro photograph, which no film has
MONOLAYER = (2 * FIELD, 5 * FIELD)  # its left and right in `film`


def write_slide(path, rows, *, layout="aperio", stated=MICRONS, label=True):
    """`rows` holds fields of FIELD pixels a side. One that recurs is encoded once, and tiles stream to the file."""
    if layout == "ndpi":
        return _write_ndpi(path, np.vstack([np.hstack(row) for row in rows]), stated)
    fields = {id(field): field for row in rows for field in row}
    tiles = {
        key: [[_jpeg(tile) for tile in np.hsplit(band, 4)] for band in np.vsplit(f, 4)] for key, f in fields.items()
    }
    quarters = {key: _reduced(field, 4) for key, field in fields.items()}
    top = np.vstack([np.hstack([_reduced(quarters[id(field)], 4) for field in row]) for row in rows])
    height, width = len(rows) * FIELD, len(rows[0]) * FIELD
    aperio = layout == "aperio"
    plain = {"photometric": "rgb", "metadata": None}
    tiled = plain | {"tile": (TILE, TILE), "compression": "jpeg", "dtype": "uint8"}
    text = f"Aperio Image Library v12\n{width}x{height}|MPP = {stated}|Filename = {NAME}" if aperio else NAME
    scale = {"resolution": (1e4 / stated,) * 2, "resolutionunit": "CENTIMETER"} if stated else {}
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        full = (tile for row in rows for band in range(4) for field in row for tile in tiles[id(field)][band])
        tiff.write(full, shape=(height, width, 3), description=text, **tiled, **scale)
        if aperio:
            tiff.write(top, description="Aperio Image Library v12\nthumbnail", **plain)
        tiled["subfiletype"] = 0 if aperio else 1
        encoded = {key: _jpeg(quarter) for key, quarter in quarters.items()}
        tiff.write((encoded[id(field)] for row in rows for field in row), shape=(height // 4, width // 4, 3), **tiled)
        tiff.write(top, **tiled)
        for name, kind in [("label", 1), ("macro", 9)] if label else []:
            # OpenSlide takes a generic TIFF's label for a level of the pyramid, if it is in tiles too.
            how = plain | {"subfiletype": kind} if aperio else tiled
            tiff.write(np.full((96, 80, 3), INK, np.uint8), description=f"Aperio {NAME}\n{name} 80x96", **how)
    return path


def _write_ndpi(path, pixels, stated):
    """A directory after each picture, with 64-bit links; each picture is one JPEG, cut up by restart markers."""
    pictures = [(pixels, 40), (_reduced(pixels, 4), 10), (np.full((96, 256, 3), INK, np.uint8), -1)]
    data, link = bytearray(b"II*\0" + bytes(8)), 4
    for picture, lens in pictures:
        jpeg, (height, width) = BytesIO(), picture.shape[:2]
        Image.fromarray(picture).save(jpeg, "JPEG", quality=90, subsampling=0, restart_marker_blocks=32)
        start, resolution = len(data), len(data) + jpeg.tell()
        data += jpeg.getvalue() + struct.pack("<2I", round(1e4 / stated * lens / 40) if lens > 0 else 1, 1)
        data += NAME.encode() + b"\0"
        numbers = {256: width, 257: height, 259: 7, 262: 6, 273: start, 277: 3, 278: height, 279: jpeg.tell(), 296: 3}
        tags = [struct.pack("<2H2I", tag, 4, 1, value) for tag, value in (numbers | {65420: 1}).items()]
        tags += [struct.pack("<2H2I", tag, 5, 1, resolution) for tag in (282, 283)]
        tags += [struct.pack("<2HIf", 65421, 11, 1, lens), struct.pack("<2HIi", 65424, 9, 1, 0)]
        tags += [struct.pack("<2H2I", 65427, 2, len(NAME) + 1, resolution + 8)]
        struct.pack_into("<Q", data, link, len(data))
        data += struct.pack("<H", len(tags)) + b"".join(sorted(tags, key=lambda tag: tag[1::-1]))
        link = len(data)
        data += bytes(8 + 4 * len(tags))
    path.write_bytes(data)
    return path


def damage(path, x, y):
    """Zero the tile of the full picture that holds a pixel."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        tile = y // TILE * page.chunked[1] + x // TILE
        start, length = page.dataoffsets[tile], page.databytecounts[tile]
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(length))


def glass_of(field):
    return np.percentile(field[::8, ::8].reshape(-1, 3), 90, axis=0).astype(np.float32)


def thick(field, layers):
    """The field, with shifted copies of its cells lying over it."""
    clear = np.minimum(field / glass_of(field), 1)
    over = np.prod([np.roll(clear, (97 * layer, 211 * layer), (0, 1)) for layer in range(1, layers)], axis=0)
    return (field * over).astype(np.uint8)


def feathered(field, share):
    """The field's cells in streaks that cover a share of it, on bare glass."""
    streaks = (np.arange(len(field)) % 256 < 256 * share)[:, None, None]
    return np.where(streaks, field, glass_of(field).astype(np.uint8))


def draw(cells, side=FIELD, seed=0):
    """A field with these (label, (x, y)) among its red cells."""
    return _Film(side, side, MICRONS, np.random.default_rng(seed)).photograph(cells).pixels


PLACES = [(150 + 240 * column, 170 + 330 * row + 25 * column) for column in range(4) for row in range(3)]


@cache
def monolayer():
    """Twelve cells, at PLACES."""
    return draw(list(zip([Label.SEGMENTED_NEUTROPHIL, Label.LYMPHOCYTE] * 6, PLACES, strict=True)))


@cache
def film(rows=2):
    """From left to right: a thick end, the monolayer, a feathered edge and bare glass. White cells lie all over it."""
    field = monolayer()
    return [[thick(field, 5), thick(field, 3), *[field] * 3, *[feathered(field, 0.25)] * 2, feathered(field, 0)]] * rows


def shows_ink(pixels):
    return bool((np.asarray(pixels, int)[..., :3] @ (-1, 1, -1) > 100).any())


def _jpeg(tile):
    return imagecodecs.jpeg8_encode(np.ascontiguousarray(tile), level=85, subsampling="420")


def _reduced(pixels, times):
    return cv2.resize(pixels, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)
