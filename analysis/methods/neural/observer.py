"""The network at work on one image."""

from dataclasses import replace

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Rgb
from analysis.labels import Label
from analysis.methods.neural.naming import name
from analysis.methods.neural.network import Answer, Network
from analysis.methods.observer import Observer, Sighting, Verdict
from analysis.methods.scene import Scene
from analysis.methods.window import Window, central_cell
from analysis.trace import Trace, parts

_GROUP = "Neural network"
_SURE = 0.75  # under this probability a cell is worth three more views


class NetworkObserver(Observer[Answer]):
    def __init__(self, scene: Scene, network: Network) -> None:
        super().__init__(scene)
        self._network = network

    def outline(self, window: Window) -> tuple[Mask, Mask, Answer]:
        answer = self._network.ask(window.pixels)
        background, cytoplasm, chromatin = (cv2.resize(plane, window.lit.shape) for plane in answer.outline)
        body = central_cell(window.lit & (np.maximum(cytoplasm, chromatin) > background))
        return body, body & (chromatin > cytoplasm), answer

    def is_something(self, sighting: Sighting[Answer]) -> bool:
        return self._likeliest(sighting.notes) != Label.ARTEFACT

    def is_nucleated(self, sighting: Sighting[Answer]) -> bool:
        return self._likeliest(sighting.notes) not in (Label.ARTEFACT, Label.PLATELET) and not self._is_debris(sighting)

    def verdict(self, sighting: Sighting[Answer]) -> Verdict:
        answer = sighting.notes
        if answer.probabilities.max() < _SURE:
            answer = self._reconsidered(sighting.window.pixels, answer)
        named = name(self._odds(answer), self._network.thresholds)
        return Verdict(*named, answer.probabilities, answer.apl_score, answer.embedding.astype(np.float16))

    def show(self, sighting: Sighting[Answer], trace: Trace) -> None:
        note = "All that the network saw: the 30 µm around the cell, with the glass made white."
        trace.show(_GROUP, "Window", note, sighting.window.pixels)
        note = "What the network took each place for: background (black), cytoplasm (grey) or nucleus (white)."
        trace.show(_GROUP, "Outline map", note, sighting.notes.outline.argmax(axis=0))
        note = "The nucleus (dark) and cytoplasm (light) of the central cell, as they were measured."
        trace.show(_GROUP, "Masks", note, parts(sighting.body, sighting.chromatin))

    def _is_debris(self, sighting: Sighting[Answer]) -> bool:
        """Stain deposit and heaped red cells: ragged, of no clear class, and nothing like a blast."""
        odds = self._odds(sighting.notes)
        solidity = cv2.contourArea(sighting.outline) / cv2.contourArea(cv2.convexHull(sighting.outline))
        no_cell = odds[Label.SMUDGE] + odds[Label.PLATELET] + odds[Label.ARTEFACT]
        return solidity < 0.91 and no_cell > 0.15 and max(odds.values()) < 0.55 and odds[Label.BLAST] < 0.15

    def _reconsidered(self, window: Rgb, first: Answer) -> Answer:
        """The classes averaged over four turned and mirrored views. A cell has no right way up."""
        others = (window[::-1, ::-1], window.transpose(1, 0, 2), window[::-1, ::-1].transpose(1, 0, 2))
        answers = [first, *map(self._network.ask, others)]
        return replace(
            first,
            probabilities=np.mean([answer.probabilities for answer in answers], axis=0),
            apl_score=float(np.mean([answer.apl_score for answer in answers])),
        )

    def _odds(self, answer: Answer) -> dict[Label, float]:
        return dict(zip(self._network.labels, answer.probabilities.tolist(), strict=True))

    def _likeliest(self, answer: Answer) -> Label:
        return self._network.labels[int(answer.probabilities.argmax())]
