"""The `classical` method: EMC-SVM finds and types cells, CSRS refines basophils and eosinophils, and the AML screen
marks blasts."""

from dataclasses import replace

from analysis.imaging.decoding import Picture
from analysis.labels import Label
from analysis.methods.census import census
from analysis.methods.classical.kinds import NAMED
from analysis.methods.classical.model import Model
from analysis.methods.classical.observer import ClassicalObserver
from analysis.methods.scene import Scene
from analysis.results import Calibration, Findings

NO_WHITE_CELL = "The middle of this single-cell image shows no white cell, but perhaps a platelet; check it by eye."


class Classical:
    name = "classical"

    def __init__(self, model: Model) -> None:
        self._model = model
        self.model = model.version
        self.labels: tuple[Label, ...] = tuple(label for label in NAMED if label in (*model.odds.classes, Label.BLAST))
        known = ", ".join(f"{label}s" for label in self.labels[:-1])
        self.scope = f"The classical method knows only {known} and blasts: it names no other cell, and cannot flag APL."

    def observer(self, scene: Scene) -> ClassicalObserver:
        return ClassicalObserver(scene, self._model, self.labels)

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        observer = self.observer(Scene(picture, calibration.microns_per_pixel))
        findings = census(observer, calibration.layout)
        cells = [cell for cell in findings.cells if cell.label != Label.PLATELET]
        if not cells:
            return Findings([], NO_WHITE_CELL if findings.cells else findings.problem)
        return replace(findings, cells=cells, screen=observer.screen())
