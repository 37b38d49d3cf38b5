"""The cell at which a person points."""

import cv2
import numpy as np

from analysis.imaging.arrays import Point
from analysis.labels import Label
from analysis.methods.census import bounds, described, ring
from analysis.methods.observer import Observer, Sighting
from analysis.results import Cell

_CIRCLE = 12.0  # µm across, as a typical white cell is
_NEAR_MISS = 1.0  # µm: a click this far outside an outline still means that cell


def pointed_at(observer: Observer, place: Point, classes: int) -> Cell:
    """What the method makes of a place; failing that, an `unclassified` circle with no odds on any of its `classes`."""
    for see in (observer.settle_on, observer.look):  # settling can wander to a neighbour
        sighting = see(place)
        if _holds(sighting, place, observer.scene.microns_per_pixel) and observer.is_something(sighting):
            return described(observer, sighting, counted=True)
    turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.stack([np.cos(turns), np.sin(turns)], axis=1) * _CIRCLE / 2 / observer.scene.microns_per_pixel
    outline = ring((circle + place).astype(np.float32), observer.scene)
    return Cell(
        label=Label.UNCLASSIFIED,
        box=bounds(outline),
        outline=outline,
        nucleus=[],
        confidence=0.0,
        probabilities=np.zeros(classes, np.float32),
    )


def _holds(sighting: Sighting, place: Point, microns_per_pixel: float) -> bool:
    if len(sighting.outline) < 3:
        return False
    return cv2.pointPolygonTest(sighting.outline, place, True) * microns_per_pixel > -_NEAR_MISS
