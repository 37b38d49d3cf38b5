"""Choosing a slide's regions, round by round, until it has given its cells. The same slide gives the same regions."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from analysis.imaging.quality import COARSEST_CLASSIFIED
from analysis.imaging.slides.monolayer import TOO_COARSE, find_monolayer
from analysis.imaging.slides.regions import Grid, Region
from analysis.imaging.slides.scan import Scan
from analysis.imaging.slides.scouting import scout
from analysis.results import Calibration, Layout

# A slide with few cells ends at these, for each cell of its target.
MOST_AREA = 0.5  # mm² searched; a normal film has 5 white cells in that
MOST_REGIONS = 10  # a normal film has a white cell in one square of nine
ALL_REGIONS = 4000  # whatever the target

_PROOF = 5  # nuclei that the scout must have seen plainly, before any square is passed over on its word
_SINGLES = 128  # squares searched one by one, so that the cells of a crowded film come from all over it
_BLOCK = 4  # the rest go in blocks of this many a side, which wastes fewer of the tiles that are decoded
# A round, and the analysis of its regions, each take a few seconds.
_ROUND_SCOUTED = 30_000_000  # pixels
_ROUND_PIXELS = 40_000_000
_ROUND_CELLS = 200


@dataclass(frozen=True)
class Search:
    """How far it has come. Every field is plain JSON, and is stored."""

    width: int
    height: int
    microns_per_pixel: float
    scale_from: str
    glass: list[float]
    monolayer: str  # a bit a square, compressed, in base 64
    stops: int = 0  # how many of `_route` have been made
    squares: int = 0  # searched
    regions: int = 0  # chosen
    nuclei: int = 0  # that the scout saw in them
    plain: int = 0  # of those, how many it saw by a wide margin

    @classmethod
    def begin(cls, scan: Scan) -> Self:
        """Raises Unusable or Refused."""
        found = find_monolayer(scan)
        scale, packed = found.calibration, b64encode(zlib.compress(np.packbits(found.squares).tobytes())).decode()
        return cls(scan.width, scan.height, scale.microns_per_pixel, scale.scale_from, found.glass.tolist(), packed)

    @property
    def grid(self) -> Grid:
        return Grid(self.width, self.height, self.microns_per_pixel)

    @property
    def calibration(self) -> Calibration:
        return Calibration(self.microns_per_pixel, Layout.FIELDS, self.scale_from)

    @property
    def exhausted(self) -> bool:
        """Whether a higher target would add nothing."""
        return self.squares == len(self._squares) or self.regions >= ALL_REGIONS

    def is_over(self, counted: int, target: int) -> bool:
        bounded = self._area >= MOST_AREA * target or self.regions >= MOST_REGIONS * target
        return counted >= target or self.exhausted or bounded

    def next_round(self, scan: Scan, counted: int, target: int) -> tuple[Self, list[Region]]:
        """About as many regions as will reach the target, given that those so far held `counted` leukocytes."""
        nuclei_a_cell = np.clip((self.nuclei + 10) / (counted + 10), 0.2, 5)
        # Few at first, until it is known how many of the scout's nuclei are leukocytes.
        wanted = min(target - counted, max(counted, target / 4), _ROUND_CELLS) * nuclei_a_cell
        search, grid, glass = self, self.grid, np.array(self.glass, np.float32)
        regions: list[Region] = []
        scouted = 0
        # On a pale stain the scout would see the darker cells and miss the blasts, so every square is read.
        pale = self.plain < counted / 2
        for numbers in self._route()[self.stops :]:
            seen = scout(scan, grid, glass, numbers)
            regions += map(grid.region, numbers) if pale or search.plain < _PROOF else seen.regions
            scouted += seen.pixels
            search = replace(
                search,
                stops=search.stops + 1,
                squares=search.squares + len(numbers),
                regions=self.regions + len(regions),
                nuclei=search.nuclei + seen.nuclei,
                plain=search.plain + seen.plain,
            )
            pixels = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (region.box for region in regions))
            long = scouted >= _ROUND_SCOUTED or pixels >= _ROUND_PIXELS
            if long or search.nuclei - self.nuclei >= wanted or search._area >= MOST_AREA * target:
                break
        return search, regions

    def outcome(self, counted: int, target: int) -> str:
        """How a search that is over ended."""
        whole = len(self._squares) * self.grid.square_millimetres
        found = f"{counted} leukocyte{'s' * (counted != 1)}"
        if counted >= target:
            text = f"{found} were found in {_size(self._area)} of {_size(whole)} mm² of monolayer."
        elif self.squares == len(self._squares):
            text = f"The whole monolayer ({_size(whole)} mm²) holds only {found}, short of the target of {target}."
        else:
            text = (
                f"The search ended at its limit, after {_size(self._area)} of {_size(whole)} mm² of monolayer, "
                f"with {found}: short of the target of {target}."
            )
        coarse = self.microns_per_pixel > COARSEST_CLASSIFIED
        return f"{TOO_COARSE.format(self.microns_per_pixel)} {text}" if coarse else text

    @property
    def _area(self) -> float:
        return self.squares * self.grid.square_millimetres

    @cached_property
    def _squares(self) -> list[int]:
        bits = np.unpackbits(np.frombuffer(zlib.decompress(b64decode(self.monolayer)), np.uint8))
        return (np.flatnonzero(bits) + 1).tolist()

    def _route(self) -> list[list[int]]:
        """The monolayer's squares, a stop at a time. However soon it is broken off, the stops are spread over it."""
        singles = [self._squares[index] for index in _spread(len(self._squares))[:_SINGLES]]
        blocks: dict[tuple[int, int], list[int]] = {}
        columns = self.grid.columns
        for number in sorted(set(self._squares) - set(singles)):
            row, column = divmod(number - 1, columns)
            blocks.setdefault((row // _BLOCK, column // _BLOCK), []).append(number)
        places = sorted(blocks)
        return [[number] for number in singles] + [blocks[places[index]] for index in _spread(len(places))]


def _spread(count: int) -> list[int]:
    """The numbers under `count`, such that any first few are evenly spaced: steps of the golden ratio do that."""
    return np.argsort(np.arange(1, count + 1) * 0.6180339887498949 % 1, kind="stable").tolist()


def _size(area: float) -> str:
    return f"{area:.0f}" if area >= 10 else f"{area:.2g}"
