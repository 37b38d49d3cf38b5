"""The `neural` method: colour k-means finds nuclei, and one small network names and outlines each cell."""

import math

import cv2
import numpy as np

from analysis.imaging.arrays import Plane
from analysis.imaging.decoding import Picture
from analysis.imaging.quality import COARSEST_CLASSIFIED
from analysis.labels import Label
from analysis.methods.neural.naming import name
from analysis.methods.neural.network import Network
from analysis.methods.neural.search import Search
from analysis.methods.neural.sighting import Sighting, Stage
from analysis.results import Calibration, Cell, Findings, Layout, Ring

NO_CENTRAL_CELL = "No cell was found in the middle of this single-cell image; check it by eye, or change the layout."

_MOSTLY_CUT = 0.34  # a cell with this share of its outline along the edge is about half in view
_SLIVER = 45.0  # µm²: a cut cell with less in view is mostly beyond the edge, whatever its shape
_SURE = 0.75  # under this probability a cell is worth three more views


class Neural:
    name = "neural"
    scope = ""

    def __init__(self, network: Network | None = None) -> None:
        self._network = network or Network()
        self.model = self._network.version
        self.labels = self._network.labels

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        stage = Stage(self._network, picture, calibration.microns_per_pixel)
        if calibration.layout == Layout.SINGLE_CELLS:
            return self._export(stage)
        cells = [self._cell(stage, seen, counted=_in_view(seen)) for seen in Search(stage).cells()]
        return Findings(sorted(cells, key=lambda cell: (cell.box[1], cell.box[0])))

    def _export(self, stage: Stage) -> Findings:
        """The central cell, then any neighbour that looks like a blast."""
        middle = stage.picture.width / 2, stage.picture.height / 2
        seen = stage.settle_on(middle)
        central = seen if seen.label != Label.ARTEFACT and seen.area else None
        others = Search(stage, known=central).cells()
        if central is None:  # a crop made by hand can be well off centre
            central = min(filter(_in_view, others), key=lambda other: math.dist(other.centre, middle), default=None)
        cells = [self._cell(stage, central, counted=True)] if central else []
        neighbours = [self._cell(stage, other, counted=False) for other in others if other is not central]
        # Beside a platelet, a white cell may be what the picture was taken for, so it stays in sight.
        beside_platelet = bool(cells) and cells[0].label == Label.PLATELET
        cells += [cell for cell in neighbours if cell.possible_blast or beside_platelet]
        return Findings(cells, None if cells else NO_CENTRAL_CELL)

    def _cell(self, stage: Stage, sighting: Sighting, *, counted: bool) -> Cell:
        if sighting.answer.probabilities.max() < _SURE:
            sighting = stage.reconsidered(sighting)
        answer = sighting.answer
        probabilities = dict(zip(self.labels, answer.probabilities.tolist(), strict=True))
        label, confidence, possible_blast = name(probabilities, self._network.thresholds)
        too_coarse = stage.microns_per_pixel > COARSEST_CLASSIFIED
        if too_coarse or (label == Label.BLAST and not counted):
            label, possible_blast = Label.UNCLASSIFIED, possible_blast or label == Label.BLAST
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


def _in_view(sighting: Sighting) -> bool:
    """Whether most of a cell is inside the field."""
    return sighting.cut < (_MOSTLY_CUT if sighting.area > _SLIVER else 0.1)


def _ring(outline: Plane, stage: Stage) -> Ring:
    """An outline in whole pixels within the image, with no more corners than a tolerance of 0.12 µm needs."""
    simple = cv2.approxPolyDP(outline, 0.12 / stage.microns_per_pixel, True).reshape(-1, 2)
    ring = simple if len(simple) >= 3 else outline
    return np.clip(ring, 0, (stage.picture.width - 1, stage.picture.height - 1)).astype(np.int32)
