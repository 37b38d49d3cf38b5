"""The `neural` method: one small network finds the cells, and another names and outlines each."""

from pathlib import Path

from analysis.imaging.decoding import Picture
from analysis.methods.census import census
from analysis.methods.neural.finder import Finder
from analysis.methods.neural.model import SHIPPED, UNCALIBRATED
from analysis.methods.neural.network import Network
from analysis.methods.neural.observer import NetworkObserver
from analysis.methods.scene import Scene
from analysis.results import Calibration, Findings


class Neural:
    name = "neural"
    scope = ""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self._network, self._finder = Network(folder), Finder(folder)
        self.model = self._network.version
        if self.model == UNCALIBRATED:
            raise ValueError(f"The training in {folder} did not finish; run the same command again.")
        self.labels = self._network.labels

    def observer(self, scene: Scene) -> NetworkObserver:
        return NetworkObserver(scene, self._network, self._finder)

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        return census(self.observer(Scene(picture, calibration.microns_per_pixel)), calibration.layout)
