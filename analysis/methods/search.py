"""Finding each white cell once: colour k-means proposes places, and the method's outlines claim them."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane
from analysis.imaging.nuclei import find_stain
from analysis.imaging.shapes import closed, grown, inscribed_discs, opened
from analysis.methods.observer import Observer, Sighting

_LOBE_GAP = 1.4  # µm, half the widest gap between the lobes of one nucleus
_THINNEST_ROUND = 3.2  # µm, the radius of a disc that fits in a round nucleus
_THINNEST_BODY = 2.2  # µm, of one that fits in any white cell but in few platelets
_THINNEST_LOBE = 1.2  # µm, of one that fits in a single lobe
_SMALLEST_NUCLEUS = 9.0  # µm²
_SMALLEST_CELL = 25.0  # µm²
_SAME_CELL = 0.35  # two outlines that share this much of the smaller are views of one cell
_MOST_ROUNDS = 6


class Search:
    """The cells of one image. An outline claims its pixels, so a second lobe inside it is not tried again."""

    def __init__(self, observer: Observer, known: Sighting | None = None) -> None:
        """`known` is a cell that has been found already, and is not to be found again."""
        self._observer, self._known, scene = observer, known, observer.scene
        height, width = scene.overview.shape[:2]
        self._zoom = np.array([width / scene.picture.width, height / scene.picture.height])
        self._per_micron = self._zoom[0] / scene.microns_per_pixel  # pixels of the overview
        stain, speck = find_stain(scene.overview), 0.5 * self._per_micron
        self._stained = stain.leukocytic
        self._lobes = opened(closed(stain.nuclear, speck), speck)
        self._solid = opened(closed(stain.leukocytic, speck), speck)
        self._cells: dict[int, Sighting] = {}
        self._owners = np.zeros((height, width), np.int32)  # keys of `_cells`; 0 where unclaimed
        self._tried = np.zeros((height, width), np.uint8)
        if known:
            self._claim(known)

    def cells(self) -> list[Sighting]:
        """Every nucleated cell. A clump comes apart in rounds, each trying the stain that earlier outlines left."""
        joined = closed(self._solid, _LOBE_GAP * self._per_micron)
        # Round cells first, while the gaps still part them; then with lobes joined; last, any stray deep stain.
        for stain, thinnest in (
            (self._solid, _THINNEST_ROUND),
            (joined, _THINNEST_BODY),
            (self._lobes, _THINNEST_LOBE),
        ):
            for _ in range(_MOST_ROUNDS):
                if not self._sweep(stain, thinnest):
                    break
        return [cell for cell in self._cells.values() if cell is not self._known]

    def _sweep(self, stain: Mask, thinnest: float) -> bool:
        """Try the middle of each unclaimed patch of stain, thickest first. Returns whether any gave a cell."""
        free, found = stain & ~grown(self._owners > 0, 1), False
        for x, y in inscribed_discs(free, thinnest * self._per_micron)[0].tolist():
            if not (self._owners[y, x] or self._tried[y, x]):
                cv2.circle(self._tried, (x, y), round(2 * self._per_micron), (1,), cv2.FILLED)
                sighting = self._observer.settle_on(((x + 0.5) / self._zoom[0], (y + 0.5) / self._zoom[1]))
                found |= self._is_cell(sighting) and self._claim(sighting)
        return found

    def _is_cell(self, sighting: Sighting) -> bool:
        if sighting.area < _SMALLEST_CELL or sighting.nucleus_area < _SMALLEST_NUCLEUS:
            return False
        region, body = self._footprint(sighting.outline)
        stained = np.count_nonzero(self._stained[region] & body) / self._per_micron**2
        return bool(stained >= _SMALLEST_NUCLEUS) and self._observer.is_nucleated(sighting)

    def _claim(self, sighting: Sighting) -> bool:
        """Keep a cell, unless it is another view of one. Of two views the fuller stays: the other saw only a part."""
        region, body = self._footprint(sighting.outline)
        owners = self._owners[region]
        keys, pixels = np.unique(owners[body & (owners > 0)], return_counts=True)
        shared = dict(zip(keys.tolist(), (pixels / self._per_micron**2).tolist(), strict=True))  # µm²
        same = [key for key, area in shared.items() if area > _SAME_CELL * min(sighting.area, self._cells[key].area)]
        if (
            len(same) == 1
            and self._cells[same[0]] is not self._known
            and sighting.area > 1.3 * self._cells[same[0]].area
        ):
            key = same[0]
        elif same or sum(shared.values()) > 0.5 * sighting.area:
            return False
        else:
            key = len(self._cells) + 1
        self._cells[key] = sighting
        owners[body & (owners == 0)] = key
        return True

    def _footprint(self, outline: Plane) -> tuple[tuple[slice, slice], Mask]:
        """An outline on the overview: the region that bounds it, and its mask within that region."""
        ring = (outline * self._zoom).astype(np.int32).clip(0, np.array(self._owners.shape[::-1], np.int32) - 1)
        x, y, width, height = cv2.boundingRect(ring)
        body = cv2.fillPoly(np.zeros((height, width), np.uint8), [ring], (1,), offset=(-x, -y))
        return np.s_[y : y + height, x : x + width], body > 0
