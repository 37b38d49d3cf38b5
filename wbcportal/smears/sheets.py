"""The gallery's pictures: every cell at one true scale, many to a JPEG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from analysis import results
from analysis.imaging.decoding import Picture
from analysis.imaging.rendering import around, to_jpeg
from analysis.labels import Label
from wbcportal.smears.findings import Found
from wbcportal.smears.models import Sheet, Smear

TILE_MICRONS = 26.0
TILE_PIXELS = 256
COLUMNS = 6
_RANK = {label: rank for rank, label in enumerate(Label)}


@dataclass(frozen=True, eq=False)
class Tile:
    cell: results.Cell
    side: float  # how many of the image's pixels it spans
    pixels: NDArray[np.uint8]


def cut_tile(picture: Picture, cell: results.Cell, calibration: results.Calibration) -> Tile:
    side = TILE_MICRONS / calibration.microns_per_pixel
    return Tile(cell, side, around(picture, cell.box, side, TILE_PIXELS))


def store(smear: Smear, tiles: Sequence[Tile]) -> list[Found]:
    """Write sheets to the file store, and say where each tile is. The caller saves the sheets' rows.

    The tiles lie roughly in the gallery's order, so that a screenful of cells needs few sheets.
    """
    ordered = sorted(tiles, key=lambda t: (not t.cell.possible_blast, _RANK[t.cell.label], t.cell.confidence))
    places: dict[Tile, Found] = {}
    for start in range(0, len(ordered), COLUMNS**2):
        own = ordered[start : start + COLUMNS**2]
        sheet = _sheet(smear, [tile.pixels for tile in own])
        places |= {tile: Found(tile.cell, sheet, slot, tile.side) for slot, tile in enumerate(own)}
    return [places[tile] for tile in tiles]


def _sheet(smear: Smear, pictures: list[NDArray[np.uint8]]) -> Sheet:
    sheet = Sheet(smear=smear, columns=min(len(pictures), COLUMNS), rows=-(-len(pictures) // COLUMNS))
    pictures = pictures + [np.zeros_like(pictures[0])] * (sheet.columns * sheet.rows - len(pictures))
    pixels = np.vstack([np.hstack(pictures[at : at + COLUMNS]) for at in range(0, len(pictures), COLUMNS)])
    sheet.file = default_storage.save(f"smears/{smear.pk}/sheets/{sheet.pk}.jpg", ContentFile(to_jpeg(pixels)))
    return sheet
