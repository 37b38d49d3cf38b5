"""The `neural` method: one small network finds the cells, and another names and outlines each."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import IO

import numpy as np

from analysis.imaging.decoding import Picture
from analysis.methods.census import census
from analysis.methods.neural.finder import Finder
from analysis.methods.neural.model import SHIPPED, UNCALIBRATED
from analysis.methods.neural.network import Network
from analysis.methods.neural.observer import NetworkObserver
from analysis.methods.neural.site import read_site_model
from analysis.methods.scene import Scene
from analysis.results import Box, Calibration, Findings


class Neural:
    name = "neural"
    scope = ""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self.network, self._finder = Network(folder), Finder(folder)
        self.model = self.network.version
        if self.model == UNCALIBRATED:
            raise ValueError(f"The training in {folder} did not finish; run the same command again.")
        self.labels = self.network.labels

    def at_site(self, file: IO[bytes]) -> "Neural":
        """The same method with a site model. Raises ValueError, as for one that was fitted on another network."""
        adapted = copy(self)
        adapted.network = self.network.at_site(read_site_model(file))
        adapted.model = adapted.network.version
        return adapted

    def observer(self, scene: Scene) -> NetworkObserver:
        return NetworkObserver(scene, self.network, self._finder)

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        return census(self.observer(Scene(picture, calibration.microns_per_pixel)), calibration.layout)

    def embeddings(self, picture: Picture, calibration: Calibration, boxes: Iterable[Box]) -> np.ndarray:
        """[cells, d], of cells that were found before."""
        scene = Scene(picture, calibration.microns_per_pixel)
        windows = (scene.window(((x0 + x1) / 2, (y0 + y1) / 2)) for x0, y0, x1, y1 in boxes)
        return np.array([self.network.ask(window.pixels).embedding for window in windows])
