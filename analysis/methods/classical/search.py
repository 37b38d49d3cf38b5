"""Finding each white cell once: colour k-means proposes places, and the method's outlines claim them."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask
from analysis.imaging.nuclei import find_stain
from analysis.imaging.shapes import closed, grown, inscribed_discs, opened
from analysis.methods.claims import SMALLEST_NUCLEUS, Claims, is_cell_sized
from analysis.methods.observer import Observer, Sighting

_LOBE_GAP = 1.4  # µm, half the widest gap between the lobes of one nucleus
_THINNEST_ROUND = 3.2  # µm, the radius of a disc that fits in a round nucleus
_THINNEST_BODY = 2.2  # µm, of one that fits in any white cell but in few platelets
_THINNEST_LOBE = 1.2  # µm, of one that fits in a single lobe
_MOST_ROUNDS = 6


class Search:
    """The cells of one image. An outline claims its pixels, so a second lobe inside it is not tried again."""

    def __init__(self, observer: Observer, known: Sighting | None = None) -> None:
        self._observer, self._claims, scene = observer, Claims(observer.scene, known), observer.scene
        self._per_micron = self._claims.per_micron
        stain, speck = find_stain(scene.overview), 0.5 * self._per_micron
        self._stained = stain.leukocytic
        self._lobes = opened(closed(stain.nuclear, speck), speck)
        self._solid = opened(closed(stain.leukocytic, speck), speck)
        self._tried = np.zeros(self._solid.shape, np.uint8)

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
        return self._claims.cells

    def _sweep(self, stain: Mask, thinnest: float) -> bool:
        """Try the middle of each unclaimed patch of stain, thickest first. Returns whether any gave a cell."""
        free, found = stain & ~grown(self._claims.owners > 0, 1), False
        for x, y in inscribed_discs(free, thinnest * self._per_micron)[0].tolist():
            if not (self._claims.owners[y, x] or self._tried[y, x]):
                cv2.circle(self._tried, (x, y), round(2 * self._per_micron), (1,), cv2.FILLED)
                sighting = self._observer.settle_on(
                    ((x + 0.5) / self._claims.zoom[0], (y + 0.5) / self._claims.zoom[1])
                )
                found |= self._is_cell(sighting) and self._claims.claim(sighting)
        return found

    def _is_cell(self, sighting: Sighting) -> bool:
        if not is_cell_sized(sighting):
            return False
        region, body = self._claims.footprint(sighting.outline)
        stained = np.count_nonzero(self._stained[region] & body) / self._per_micron**2
        return bool(stained >= SMALLEST_NUCLEUS) and self._observer.is_nucleated(sighting)
