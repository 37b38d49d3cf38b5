"""The two networks at work on one image."""

import math

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Point
from analysis.imaging.colour import density
from analysis.imaging.quality import has_no_nucleus, unlike_chromatin
from analysis.labels import Label
from analysis.methods.claims import Claims, is_cell_sized
from analysis.methods.neural.finder import Finder, peaks
from analysis.methods.neural.naming import name
from analysis.methods.neural.network import Answer, Network
from analysis.methods.observer import Observer, Sighting, Verdict
from analysis.methods.scene import SEARCH_MICRONS, Scene
from analysis.methods.window import Window, central_cell
from analysis.threads import spread
from analysis.trace import Trace, parts

_GROUP = "Neural network"
_FAINT = 0.25  # a peak from this height up is looked at
_CLEAR = 0.55  # and under this, it is a cell only if the cell network is sure of one, or suspects a blast
_RED_CELLS = 70.0  # µm², of two that overlap; the cell network can be sure that they are a cell
_OVER_THE_MIDDLE = 4.0  # µm: even a small cell covers the places this near to its peak
_HINT = 0.1  # with a third to a half in view, 94% of blasts reach this probability, and 1% of mature cells
_NO_CELL = (Label.ARTEFACT, Label.PLATELET)


class NetworkObserver(Observer[Answer]):
    def __init__(self, scene: Scene, network: Network, finder: Finder) -> None:
        super().__init__(scene)
        self._network, self._finder = network, finder
        self._peaks = self._find_peaks()  # Python 3.11's cached_property would hold up every other thread

    def _find_peaks(self) -> list[tuple[Point, float]]:
        """Each place at which the finder sees a cell, and how clearly."""
        overview, picture = self.scene.overview, self.scene.picture
        if (zoom := self.scene.microns_per_pixel / SEARCH_MICRONS) > 1:  # it knows cells at one size only
            overview = np.asarray(cv2.resize(overview, None, fx=zoom, fy=zoom), np.uint8)
        across, down = picture.width / overview.shape[1], picture.height / overview.shape[0]
        return [((x * across, y * down), height) for x, y, height in peaks(self._finder.map(overview), _FAINT)]

    def central(self) -> Sighting[Answer]:
        """An export's cell is often a little off centre; starting at its peak saves a second look."""
        middle, microns = self.scene.middle, self.scene.microns_per_pixel
        nearest = min((place for place, _ in self._peaks), key=lambda place: math.dist(place, middle), default=middle)
        return self.settle_on(nearest if 1 < math.dist(nearest, middle) * microns < _OVER_THE_MIDDLE else middle)

    def find(self, known: Sighting[Answer] | None = None) -> list[Sighting[Answer]]:
        free = {
            place: height
            for place, height in self._peaks
            if known is None or cv2.pointPolygonTest(known.outline, place, False) < 0
        }
        if not free:
            return []
        claims = Claims(self.scene, known)
        for sighting in filter(None, spread(lambda peak: self._cell_at(*peak), free.items())):
            claims.claim(sighting)
        return claims.cells

    def outline(self, window: Window) -> tuple[Mask, Mask, Answer]:
        answer = self._network.ask(window.pixels)
        background, cytoplasm, chromatin = answer.outline
        inside, deep = (
            cv2.resize(margin, window.lit.shape) > 0
            for margin in (np.maximum(cytoplasm, chromatin) - background, chromatin - cytoplasm)
        )
        body = central_cell(window.lit & inside)
        return body, body & deep, answer

    def is_something(self, sighting: Sighting[Answer]) -> bool:
        return sighting.notes.likeliest != Label.ARTEFACT

    def is_nucleated(self, sighting: Sighting[Answer]) -> bool:
        return sighting.notes.likeliest not in _NO_CELL

    def verdict(self, sighting: Sighting[Answer]) -> Verdict:
        answer = self._network.reconsider(sighting.window.pixels, sighting.notes)
        # The network has learnt to ignore the stain's colour, so it cannot be the judge of that.
        miscoloured = unlike_chromatin(density(sighting.window.pixels[::2, ::2])[sighting.chromatin[::2, ::2]])
        thresholds, first = self._network.thresholds, sighting.notes.odds[Label.BLAST]
        named = name(answer.odds, thresholds, strange=miscoloured or self._network.is_strange(answer))
        if first > thresholds.blast and named[0] != Label.BLAST:  # where the networks differ, a person decides
            named = Label.UNCLASSIFIED, answer.odds[Label.BLAST], True
        hint = answer.odds[Label.BLAST] + answer.odds.get(Label.PROMYELOCYTE, 0) >= _HINT
        return Verdict(*named, answer.probabilities, answer.apl_score, answer.embedding.astype(np.float16), hint)

    def show(self, sighting: Sighting[Answer], trace: Trace) -> None:
        note = "All that the network saw: the 30 µm around the cell, with the glass made white."
        trace.show(_GROUP, "Window", note, sighting.window.pixels)
        note = "What the network took each place for: background (black), cytoplasm (grey) or nucleus (white)."
        trace.show(_GROUP, "Outline map", note, sighting.notes.outline.argmax(axis=0))
        note = "The nucleus (dark) and cytoplasm (light) of the central cell, as they were measured."
        trace.show(_GROUP, "Masks", note, parts(sighting.body, sighting.chromatin))

    def _cell_at(self, place: Point, height: float) -> Sighting[Answer] | None:
        sighting = self.settle_on(place)
        return sighting if is_cell_sized(sighting) and self._is_cell(sighting, height) else None

    def _is_cell(self, sighting: Sighting[Answer], height: float) -> bool:
        """The two networks weigh in together. A suspected blast is kept however faint its peak, if it has a nucleus."""
        odds = sighting.notes.odds
        if odds[Label.BLAST] + odds.get(Label.PROMYELOCYTE, 0) >= self._network.thresholds.possible_blast:
            return sighting.cut > 0 or not has_no_nucleus(density(sighting.window.pixels)[..., 1], sighting.body)
        nucleated = 1 - sum(odds[label] for label in _NO_CELL)
        if height >= _CLEAR:
            return nucleated > 0.3
        # A whole small cell has a clear peak; it is large, touching and cut ones that have faint peaks.
        return nucleated > 0.95 and (sighting.area > _RED_CELLS or sighting.cut > 0.2)
