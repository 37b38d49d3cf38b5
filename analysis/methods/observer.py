"""Pointing a method at a place in an image. Each method supplies an outline and a verdict; the rest is shared."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Mask, Plane, Point
from analysis.imaging.shapes import rings
from analysis.labels import Label
from analysis.methods.scene import Scene
from analysis.methods.window import MICRONS_PER_PIXEL, Window
from analysis.trace import Trace

Notes = TypeVar("Notes")

_OFF_CENTRE = 1.5  # µm; both methods were trained on cells up to 2 µm from the middle
_MOVES = 2


@dataclass(frozen=True, eq=False)
class Sighting(Generic[Notes]):
    """One window and the cell in its middle. Outlines are float [n, 2] in full-image pixels."""

    window: Window
    body: Mask  # the cell within the window
    chromatin: Mask  # and its nucleus
    notes: Notes  # whatever else the method learnt while outlining
    centre: Point  # of the cell, or of the window if it has none
    outline: Plane  # empty if nothing was outlined
    nucleus: list[Plane]
    area: float  # µm² in view
    nucleus_area: float
    cut: float  # the share of the outline that runs along the edge of the image or of the eyepiece


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a method calls a cell, before the rules for neighbours, edges and coarse images."""

    label: Label
    confidence: float
    possible_blast: bool
    probabilities: NDArray[np.float32]  # in the order of the method's `labels`
    apl_score: float | None = None
    embedding: NDArray[np.float16] | None = None
    hints_at_blast: bool = False  # enough to raise a cell that is cut or poorly shown


class Observer(ABC, Generic[Notes]):
    """One method at work on one image."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @abstractmethod
    def find(self, known: Sighting[Notes] | None = None) -> list[Sighting[Notes]]:
        """Every nucleated cell in the image, once; but not `known`, which has been found already."""

    @abstractmethod
    def outline(self, window: Window) -> tuple[Mask, Mask, Notes]:
        """The cell in the middle of a window, as one region without holes, and its nucleus."""

    @abstractmethod
    def is_something(self, sighting: Sighting[Notes]) -> bool:
        """Whether an outline holds a nucleated cell or a platelet, rather than glass or a red cell."""

    @abstractmethod
    def is_nucleated(self, sighting: Sighting[Notes]) -> bool:
        """Whether an outline holds a nucleated cell, rather than a platelet or debris."""

    @abstractmethod
    def verdict(self, sighting: Sighting[Notes]) -> Verdict: ...

    @abstractmethod
    def show(self, sighting: Sighting[Notes], trace: Trace) -> None:
        """Leave the stages by which a cell is outlined and named."""

    def central(self) -> Sighting[Notes]:
        """Whatever lies in the middle of the image."""
        return self.settle_on(self.scene.middle)

    def settle_on(self, place: Point) -> Sighting[Notes]:
        """Look at a place, and follow the method's own outline until the cell is in the middle of the window."""
        sighting = self.look(place)
        for _ in range(_MOVES):
            if math.dist(sighting.centre, place) * self.scene.microns_per_pixel < _OFF_CENTRE:
                break
            place = sighting.centre
            sighting = self.look(place)
        return sighting

    def look(self, place: Point) -> Sighting[Notes]:
        window, pixel_area = self.scene.window(place), MICRONS_PER_PIXEL**2
        body, chromatin, notes = self.outline(window)
        rim = next(iter(rings(body)), np.empty((0, 2), np.int32))
        lobes = [ring for ring in rings(chromatin) if cv2.contourArea(ring) * pixel_area > 1]
        outline, centre = self.scene.placed(rim, place), place
        if len(rim) >= 3 and (moments := cv2.moments(outline))["m00"]:
            centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        return Sighting(
            window=window,
            body=body,
            chromatin=chromatin,
            notes=notes,
            centre=centre,
            outline=outline,
            nucleus=[self.scene.placed(ring, place) for ring in lobes],
            area=np.count_nonzero(body) * pixel_area,
            nucleus_area=np.count_nonzero(chromatin) * pixel_area,
            cut=_cut_share(body, window.lit),
        )


def _cut_share(body: Mask, lit: Mask) -> float:
    near_edge = cv2.erode(lit.view(np.uint8), np.ones((7, 7), np.uint8)) == 0
    if not (body & near_edge).any():
        return 0.0
    rim = body & (cv2.erode(body.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    return float(near_edge[rim].mean()) if rim.any() else 0.0
