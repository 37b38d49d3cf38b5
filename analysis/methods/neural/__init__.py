"""The `neural` method: colour k-means finds nuclei, and one small network names and outlines each cell."""

import math

import cv2
import numpy as np

from analysis.imaging.arrays import Plane
from analysis.imaging.decoding import Picture
from analysis.labels import Label
from analysis.methods.neural.naming import name
from analysis.methods.neural.network import Network
from analysis.methods.neural.search import Search
from analysis.methods.neural.sighting import Sighting, Stage
from analysis.results import Calibration, Cell, Findings, Layout, Ring

NO_CENTRAL_CELL = "No cell was found in the middle of this single-cell image; check it by eye, or change the layout."

_MOSTLY_CUT = 0.36  # a disc cut in half has 0.39 of its outline along the cut
_FRAGMENT = 45.0  # µm² of a cut cell: less is a sliver, about which the network only guesses
_NEAR_MIDDLE = 9.0  # µm
_SURE = 0.75  # under this probability a cell is worth three more views


class Neural:
    name = "neural"

    def __init__(self, network: Network | None = None) -> None:
        self._network = network or Network()
        self.model = self._network.version
        self.labels = self._network.labels

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        stage = Stage(self._network, picture, calibration.microns_per_pixel)
        if calibration.layout == Layout.SINGLE_CELLS:
            return self._export(stage)
        cells = [self._cell(stage, seen, counted=seen.cut < _MOSTLY_CUT) for seen in Search(stage).remaining()]
        return Findings(sorted(cells, key=lambda cell: (cell.box[1], cell.box[0])))

    def _export(self, stage: Stage) -> Findings:
        """The central cell, then any neighbour that looks like a blast."""
        middle = stage.picture.width / 2, stage.picture.height / 2
        search, central = Search(stage), stage.settle_on(middle)
        if central.label != Label.ARTEFACT and central.area:
            search.claim(central)
            others = search.remaining()
        else:
            others = sorted(search.remaining(), key=lambda seen: math.dist(seen.centre, middle))
            if not others:
                return Findings([], NO_CENTRAL_CELL)
            central = others.pop(0)
        neighbours = [self._cell(stage, seen, counted=False) for seen in others]
        return Findings([self._cell(stage, central, counted=True), *(c for c in neighbours if c.possible_blast)])

    def _cell(self, stage: Stage, sighting: Sighting, *, counted: bool) -> Cell:
        if sighting.answer.probabilities.max() < _SURE:
            sighting = stage.reconsidered(sighting)
        answer = sighting.answer
        probabilities = dict(zip(self.labels, answer.probabilities.tolist(), strict=True))
        label, confidence, possible_blast = name(probabilities, self._network.thresholds)
        if not counted and label == Label.BLAST:
            label, possible_blast = Label.UNCLASSIFIED, True
        outline = _ring(sighting.outline, stage)
        x, y, width, height = cv2.boundingRect(outline)
        return Cell(
            label=label,
            counted=counted,
            possible_blast=possible_blast,
            apl_score=answer.apl_score,
            box=(x, y, x + width, y + height),
            outline=outline,
            nucleus=[_ring(ring, stage) for ring in sighting.nucleus],
            confidence=confidence,
            probabilities=answer.probabilities,
            embedding=answer.embedding.astype(np.float16),
        )


def _ring(outline: Plane, stage: Stage) -> Ring:
    """An outline in whole pixels within the image, with no more corners than a tolerance of 0.12 µm needs."""
    simple = cv2.approxPolyDP(outline, 0.12 / stage.microns_per_pixel, True).reshape(-1, 2)
    ring = simple if len(simple) >= 3 else outline
    return np.clip(ring, 0, (stage.picture.width - 1, stage.picture.height - 1)).astype(np.int32)
