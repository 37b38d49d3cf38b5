"""The gallery's pictures: every cell at one true scale, many to a JPEG."""

from dataclasses import dataclass, field

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from analysis.imaging.decoding import Picture
from analysis.imaging.rendering import to_jpeg, window
from analysis.results import Box
from wbcportal.smears.models import Sheet, Smear

Tile = NDArray[np.uint8]
TILE_MICRONS = 26.0
TILE_PIXELS = 256
COLUMNS = 6


def cut_tile(picture: Picture, box: Box, side: float) -> Tile:
    centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return window(picture, centre, side, TILE_PIXELS)


@dataclass
class SheetWriter:
    """Stores each sheet as it fills, so that memory does not grow with the cells. The caller saves `sheets`."""

    smear: Smear
    sheets: list[Sheet] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)

    def add(self, tile: Tile) -> tuple[Sheet, int]:
        """The tile's sheet, and its place there."""
        if len(self.tiles) == COLUMNS**2:
            self.flush()
        if not self.tiles:
            self.sheets.append(Sheet(smear=self.smear))
        self.tiles.append(tile)
        return self.sheets[-1], len(self.tiles) - 1

    def flush(self) -> None:
        if not self.tiles:
            return
        sheet = self.sheets[-1]
        sheet.columns, sheet.rows = min(len(self.tiles), COLUMNS), -(-len(self.tiles) // COLUMNS)
        tiles = self.tiles + [np.zeros_like(self.tiles[0])] * (sheet.columns * sheet.rows - len(self.tiles))
        pixels = np.vstack([np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS)])
        name = f"smears/{self.smear.pk}/sheets/{sheet.pk}.jpg"
        sheet.file = default_storage.save(name, ContentFile(to_jpeg(pixels)))
        self.tiles = []
