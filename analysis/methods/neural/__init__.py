"""The `neural` method: colour k-means finds nuclei, and one small network names and outlines each cell."""

from analysis.imaging.decoding import Picture
from analysis.methods.census import census
from analysis.methods.neural.network import Network
from analysis.methods.neural.observer import NetworkObserver
from analysis.methods.scene import Scene
from analysis.results import Calibration, Findings


class Neural:
    name = "neural"
    scope = ""

    def __init__(self, network: Network | None = None) -> None:
        self._network = network or Network()
        self.model = self._network.version
        self.labels = self._network.labels

    def observer(self, scene: Scene) -> NetworkObserver:
        return NetworkObserver(scene, self._network)

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        return census(self.observer(Scene(picture, calibration.microns_per_pixel)), calibration.layout)
