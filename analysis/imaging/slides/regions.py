"""Regions, and the rule by which a cell on the seam between two is counted in exactly one."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from analysis.imaging.decoding import Picture
from analysis.imaging.slides.scan import opened
from analysis.results import Box, Cell, Findings

SQUARE = 96.0  # µm
MARGIN = 22.0  # µm: room for the window around a large cell that only just belongs to the square


@dataclass(frozen=True)
class Region:
    """Its boxes are in the slide's pixels."""

    number: int  # of its square, row by row, from 1
    square: Box
    box: Box  # with the margin

    def holds(self, x: float, y: float) -> bool:
        x0, y0, x1, y1 = self.square
        return x0 <= x < x1 and y0 <= y < y1


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    microns_per_pixel: float

    @property
    def columns(self) -> int:
        return max(1, round(self.width * self.microns_per_pixel / SQUARE))

    @property
    def rows(self) -> int:
        return max(1, round(self.height * self.microns_per_pixel / SQUARE))

    @property
    def square_millimetres(self) -> float:
        """The area of one square."""
        return self.width * self.height * (self.microns_per_pixel / 1000) ** 2 / (self.columns * self.rows)

    def region(self, number: int) -> Region:
        row, column = divmod(number - 1, self.columns)
        x0, x1 = (-(-edge * self.width // self.columns) for edge in (column, column + 1))
        y0, y1 = (-(-edge * self.height // self.rows) for edge in (row, row + 1))
        margin = round(MARGIN / self.microns_per_pixel)
        box = max(x0 - margin, 0), max(y0 - margin, 0), min(x1 + margin, self.width), min(y1 + margin, self.height)
        return Region(number, (x0, y0, x1, y1), box)

    def number_at(self, x: float, y: float) -> int:
        column, row = int(x) * self.columns // self.width, int(y) * self.rows // self.height
        return min(row, self.rows - 1) * self.columns + min(column, self.columns - 1) + 1


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionPicture(Picture):
    region: Region

    def anchor(self, cell: Cell) -> tuple[int, int]:
        """The darkest place in a cell's nucleus, in the slide's pixels.

        Two regions that see a cell outline it a little differently, so its middle may fall in both squares or in
        neither. This place depends on the scan's pixels alone, which are the same to both.
        """
        mask = np.zeros(self.pixels.shape[:2], np.uint8)
        for ring in cell.nucleus or [cell.outline]:
            cv2.fillPoly(mask, [ring], (1,))
        side = 2 * max(1, (self.region.square[2] - self.region.square[0]) // 96) + 1  # about 2 µm
        sums = cv2.boxFilter(self.pixels[..., 1], cv2.CV_32F, (side, side), normalize=False)
        x, y = cv2.minMaxLoc(sums, mask)[2]
        return x + self.region.box[0], y + self.region.box[1]

    def own(self, findings: Findings) -> Findings:
        return replace(findings, cells=[cell for cell in findings.cells if self.region.holds(*self.anchor(cell))])


def read_region(path: Path, region: Region) -> RegionPicture:
    with opened(path) as scan:
        pixels = scan.read(region.box)
    return RegionPicture(pixels, pixels.shape[1], pixels.shape[0], region=region)
