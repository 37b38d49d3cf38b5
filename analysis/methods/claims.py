"""Counting each cell of an image once: an outline claims its pixels, and a second view of it is turned away."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane
from analysis.methods.observer import Sighting
from analysis.methods.scene import Scene

SMALLEST_NUCLEUS = 9.0  # µm²
_SMALLEST_CELL = 25.0  # µm²
_SAME_CELL = 0.35  # two outlines that share this much of the smaller are views of one cell


def is_cell_sized(sighting: Sighting) -> bool:
    return sighting.area >= _SMALLEST_CELL and sighting.nucleus_area >= SMALLEST_NUCLEUS


class Claims:
    def __init__(self, scene: Scene, known: Sighting | None = None) -> None:
        """`known` is a cell that has been found already, and is not to be found again."""
        self._known, self._cells = known, dict[int, Sighting]()
        height, width = scene.overview.shape[:2]
        self.zoom = np.array([width / scene.picture.width, height / scene.picture.height])
        self.per_micron = self.zoom[0] / scene.microns_per_pixel  # pixels of the overview
        self.owners = np.zeros((height, width), np.int32)  # over the overview; 0 where unclaimed
        if known:
            self.claim(known)

    @property
    def cells(self) -> list[Sighting]:
        return [cell for cell in self._cells.values() if cell is not self._known]

    def claim(self, sighting: Sighting) -> bool:
        """Keep a cell, unless it is another view of one. Of two views the fuller stays: the other saw only a part."""
        region, body = self.footprint(sighting.outline)
        owners = self.owners[region]
        keys, pixels = np.unique(owners[body & (owners > 0)], return_counts=True)
        shared = dict(zip(keys.tolist(), (pixels / self.per_micron**2).tolist(), strict=True))  # µm²
        same = [key for key, area in shared.items() if area > _SAME_CELL * min(sighting.area, self._cells[key].area)]
        rival = self._cells[same[0]] if len(same) == 1 else None
        if rival and rival is not self._known and sighting.area > 1.3 * rival.area:
            key = same[0]
        elif same or sum(shared.values()) > 0.5 * sighting.area:
            return False
        else:
            key = len(self._cells) + 1
        self._cells[key] = sighting
        owners[body & (owners == 0)] = key
        return True

    def footprint(self, outline: Plane) -> tuple[tuple[slice, slice], Mask]:
        """An outline on the overview: the region that bounds it, and its mask within that region."""
        ring = (outline * self.zoom).astype(np.int32).clip(0, np.array(self.owners.shape[::-1], np.int32) - 1)
        x, y, width, height = cv2.boundingRect(ring)
        body = cv2.fillPoly(np.zeros((height, width), np.uint8), [ring], (1,), offset=(-x, -y))
        return np.s_[y : y + height, x : x + width], body > 0
