"""The network that finds cells. It runs over an overview of any size, in tiles."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Plane, Rgb
from analysis.methods.neural import model
from analysis.threads import spread

STRIDE = 4  # pixels of the overview to one of the map
TILE = 512
_BLOCK = 8  # the network takes sides that are multiples of this
_REACH = 48  # pixels from which the network draws on each side, so tiles that overlap by this join without a seam


class Finder:
    def __init__(self, folder: Path = model.SHIPPED) -> None:
        self._session = model.session(folder / model.FINDER)

    def map(self, overview: Rgb, tile: int = TILE) -> Plane:
        """From 0 to 1, peaking at the middle of each nucleated cell. It overhangs the right and bottom."""
        height, width = overview.shape[:2]
        padded = cv2.copyMakeBorder(
            overview, 0, -height % _BLOCK, 0, -width % _BLOCK, cv2.BORDER_CONSTANT, None, (GLASS,) * 3
        )
        logits = np.empty((padded.shape[0] // STRIDE, padded.shape[1] // STRIDE), np.float32)
        corners = list(product(range(0, width, tile), range(0, height, tile)))
        parts = spread(lambda corner: self._tile(padded, *corner, tile), corners, fewest=3)
        for (x, y), part in zip(corners, parts, strict=True):
            logits[y // STRIDE : (y + tile) // STRIDE, x // STRIDE : (x + tile) // STRIDE] = part
        return 1 / (1 + np.exp(-logits))

    def _tile(self, overview: np.ndarray, x: int, y: int, tile: int) -> Plane:
        left, top = min(x, _REACH), min(y, _REACH)
        part = np.ascontiguousarray(overview[None, y - top : y + tile + _REACH, x - left : x + tile + _REACH])
        logits = self._session.run(None, {"overview": part})[0][0]
        return logits[top // STRIDE :, left // STRIDE :][: tile // STRIDE, : tile // STRIDE]


def peaks(heights: Plane, least: float) -> list[tuple[float, float, float]]:
    """Each peak of a map as x and y in the overview, and its height; the highest first."""
    rows, columns = np.nonzero((heights >= least) & (heights == cv2.dilate(heights, np.ones((3, 3), np.uint8))))
    around, found = cv2.copyMakeBorder(heights, 1, 1, 1, 1, cv2.BORDER_CONSTANT), []
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        patch = cv2.moments(around[row : row + 3, column : column + 3])
        across, down = patch["m10"] / patch["m00"] - 1, patch["m01"] / patch["m00"] - 1
        found.append(((column + across + 0.5) * STRIDE, (row + down + 0.5) * STRIDE, float(heights[row, column])))
    return sorted(found, key=lambda peak: -peak[2])
