"""The three papers at work on one image."""

from dataclasses import dataclass

import numpy as np

from analysis.imaging.arrays import Mask, Plane
from analysis.imaging.quality import COARSEST_CLASSIFIED
from analysis.imaging.rendering import reduced
from analysis.labels import Label
from analysis.methods.classical import aml_texture, csrs, emc_svm
from analysis.methods.classical.judging import Margins, name
from analysis.methods.classical.model import Model
from analysis.methods.classical.outlined import Outlined
from analysis.methods.classical.search import Search
from analysis.methods.observer import Observer, Sighting, Verdict
from analysis.methods.scene import Scene
from analysis.methods.window import MICRONS_PER_PIXEL, Window
from analysis.trace import Trace

_LARGEST_SCREENED = 2048  # pixels; the paper's screen takes in a whole image at once


@dataclass(frozen=True, eq=False)
class _Judgement:
    verdict: Verdict
    artefact: float  # the probability
    legible: bool  # whether it is familiar, and in an image fine enough to show chromatin
    screen: Plane  # [1, 1], the AML screen's margin


class ClassicalObserver(Observer[Outlined]):
    def __init__(self, scene: Scene, model: Model, labels: tuple[Label, ...]) -> None:
        super().__init__(scene)
        self._model, self._labels = model, labels
        self._judged: dict[Outlined, _Judgement] = {}
        self._screened: list[Plane] = []  # the margin of each cell that has been given its verdict

    def find(self, known: Sighting[Outlined] | None = None) -> list[Sighting[Outlined]]:
        return Search(self, known).cells()

    def outline(self, window: Window) -> tuple[Mask, Mask, Outlined]:
        cell = emc_svm.outline(window, self._model.variant.emc, self._model.rounds)
        return cell.body, cell.nucleus, cell

    def is_something(self, sighting: Sighting[Outlined]) -> bool:
        return self.is_nucleated(sighting) or self._judgement(sighting.notes).artefact < 0.5

    def is_nucleated(self, sighting: Sighting[Outlined]) -> bool:
        return self._judgement(sighting.notes).verdict.label != Label.PLATELET

    def verdict(self, sighting: Sighting[Outlined]) -> Verdict:
        judgement = self._judgement(sighting.notes)
        if judgement.legible or judgement.screen.item() > 0:  # a cell that cannot be read must not clear its image
            self._screened.append(judgement.screen)
        return judgement.verdict

    def show(self, sighting: Sighting[Outlined], trace: Trace) -> None:
        self._judge(emc_svm.outline(sighting.window, self._model.variant.emc, self._model.rounds, trace), trace)

    def screen(self) -> float | None:
        """The AML screen's probability for the image: that of its worst cell so far, or the paper's for all of it."""
        if not self._screened:
            return None
        settings = self._model.variant.screen
        if settings.by_cell:
            return self._model.odds.cancerous(np.vstack(self._screened))
        pixels = reduced(self.scene.picture.pixels, min(self.scene.span / MICRONS_PER_PIXEL, _LARGEST_SCREENED))
        return self._model.odds.cancerous(self._model.screen.margins(aml_texture.Nuclei.of(pixels).describe(settings)))

    def _judgement(self, cell: Outlined) -> _Judgement:
        if cell not in self._judged:
            self._judged[cell] = self._judge(cell)
        return self._judged[cell]

    def _judge(self, cell: Outlined, trace: Trace | None = None) -> _Judgement:
        model, variant = self._model, self._model.variant
        features = emc_svm.describe(cell, variant.emc, trace)[None]
        granules = model.cascade.run(csrs.Subject.of(cell, variant.csrs), trace).second if model.cascade else 0
        screen = model.screen.margins(aml_texture.describe(cell, variant.screen, trace))
        margins = Margins(model.ensemble.margins(features), np.full((1, 1), granules, np.float32), screen)
        shares = {kind: share.item() for kind, share in model.odds.probabilities(margins).items()}
        likeness = model.ensemble.likeness(features).item()
        label, confidence, possible_blast = name(shares, likeness, model.thresholds)
        legible = likeness >= model.thresholds.familiar and self.scene.microns_per_pixel <= COARSEST_CLASSIFIED
        probabilities = np.array([shares[label] for label in self._labels], np.float32)
        return _Judgement(
            Verdict(label, confidence, possible_blast, probabilities), shares.get(Label.ARTEFACT, 0), legible, screen
        )
