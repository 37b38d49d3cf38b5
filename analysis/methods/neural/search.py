"""Finding each white cell once: colour k-means proposes places, and the network's outlines claim them."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane, Point
from analysis.imaging.nuclei import find_stain
from analysis.imaging.shapes import closed, grown, inscribed_discs, opened
from analysis.labels import Label
from analysis.methods.neural.sighting import Sighting, Stage

_THINNEST_NUCLEUS = 1.3  # µm, the radius of a disc that fits in a band's nucleus but not in most platelets
_THINNEST_PALE = 2.4  # µm, the same for a pale nucleus, which is a large one
_SMALLEST_NUCLEUS = 10.0  # µm²
_SAME_CELL = 0.5  # the share of an outline that, if already claimed, makes it a second view of a cell


class Search:
    """The cells of one image. An outline claims its pixels, so a second lobe inside it is not tried again."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        height, width = stage.overview.shape[:2]
        self._zoom = np.array([width / stage.picture.width, height / stage.picture.height])
        self._microns = stage.microns_per_pixel / self._zoom[0]  # a pixel of the overview
        stain = find_stain(stage.overview)
        self._nuclear, self._leukocytic = self._cleaned(stain.nuclear), self._cleaned(stain.leukocytic)
        self._claimed = np.zeros((height, width), bool)
        self._tried = np.zeros((height, width), np.uint8)

    def claim(self, sighting: Sighting) -> None:
        if len(sighting.outline):
            region, body = self._footprint(sighting.outline)
            self._claimed[region] |= body

    def remaining(self) -> list[Sighting]:
        """Every nucleated cell not yet claimed. Later rounds try the stain that earlier outlines left over."""
        found = []
        for stain, thinnest in (
            (self._nuclear, _THINNEST_NUCLEUS),
            (self._leukocytic, _THINNEST_PALE),
            (self._leukocytic, _THINNEST_PALE),
        ):
            free = stain & ~grown(self._claimed, 1)
            for (x, y), radius in zip(*inscribed_discs(free, thinnest / self._microns), strict=True):
                if self._claimed[y, x] or self._tried[y, x]:
                    continue
                cv2.circle(self._tried, (int(x), int(y)), round(min(radius + 1, 3 / self._microns)), (1,), cv2.FILLED)
                sighting = self._stage.settle_on(self._start(free, x, y))
                if self._is_new_cell(sighting):
                    self.claim(sighting)
                    found.append(sighting)
        return found

    def _cleaned(self, mask: Mask) -> Mask:
        return opened(closed(mask, 0.5 / self._microns), 0.5 / self._microns)

    def _start(self, stain: Mask, x: int, y: int) -> Point:
        """Where to look for the cell that owns a pixel of stain, in full-image pixels."""
        return (x + 0.5) / self._zoom[0], (y + 0.5) / self._zoom[1]

    def _is_new_cell(self, sighting: Sighting) -> bool:
        if sighting.label in (Label.ARTEFACT, Label.PLATELET) or sighting.nucleus_area < _SMALLEST_NUCLEUS:
            return False
        region, body = self._footprint(sighting.outline)
        stained = np.count_nonzero(self._leukocytic[region] & body) * self._microns**2
        return bool(stained >= _SMALLEST_NUCLEUS and self._claimed[region][body].mean() < _SAME_CELL)

    def _footprint(self, outline: Plane) -> tuple[tuple[slice, slice], Mask]:
        """An outline on the overview: the region that bounds it, and its mask within that region."""
        ring = (outline * self._zoom).astype(np.int32).clip(0, np.array(self._claimed.shape[::-1], np.int32) - 1)
        x, y, width, height = cv2.boundingRect(ring)
        body = cv2.fillPoly(np.zeros((height, width), np.uint8), [ring], (1,), offset=(-x, -y))
        return np.s_[y : y + height, x : x + width], body > 0
