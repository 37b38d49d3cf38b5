"""Labelled images as the windows that the method will see, each with an outline to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.datasets import Sample
from analysis.imaging.arrays import Mask, Point
from analysis.imaging.decoding import Refused, decode
from analysis.labels import Label
from analysis.methods import load
from analysis.methods.scene import Scene
from analysis.methods.window import Window, central
from analysis.pipeline import calibrate, survey
from analysis.results import Layout, Survey

_ASIDE = 11.0  # µm from a cell's middle, where its neighbours lie


@dataclass(frozen=True)
class Example:
    """A sample whose scale is known. It holds no pixels, so a large data set takes little memory."""

    sample: Sample
    microns_per_pixel: float
    layout: Layout
    blast_free: bool  # nothing in its smear is labelled a blast

    @property
    def group(self) -> str:
        """What is held out together."""
        return f"{self.sample.source}/{self.sample.patient or self.sample.path.stem}"


@dataclass(frozen=True, eq=False)
class Specimen:
    window: Window
    body: Mask
    nucleus: Mask


def surveyed(sample: Sample) -> Survey | None:
    """None for a file that cannot be read."""
    try:
        return survey(decode(sample.path.read_bytes()))
    except (Refused, OSError):
        return None


def examples(smear: Sequence[Sample], surveys: Sequence[Survey | None], *, blast_free: bool) -> list[Example]:
    """The usable images of one smear, at the scale that an analysis would give them."""
    readable = [(sample, each) for sample, each in zip(smear, surveys, strict=True) if each]
    calibrations = calibrate([each for _, each in readable])
    return [
        Example(sample, calibration.microns_per_pixel, calibration.layout, blast_free)
        for (sample, each), calibration in zip(readable, calibrations, strict=True)
        if calibration and not each.problem
    ]


def specimen(example: Example, *, heading: float | None = None) -> Specimen | None:
    """The labelled cell; or, given a heading in radians, a window beside it with no cell in its middle.

    The outline is the sample's mask if it has one, and otherwise model-labelled, by the `neural` method. None if there
    is no such cell or place.
    """
    sample = example.sample
    scene = Scene(decode(sample.path.read_bytes()), example.microns_per_pixel)
    observer, place = load("neural").observer(scene), _boxed(sample) or scene.middle
    if heading is not None:
        step = _ASIDE / scene.microns_per_pixel
        seen = observer.look((place[0] + step * np.cos(heading), place[1] + step * np.sin(heading)))
        empty = np.zeros_like(seen.body)
        return None if observer.is_something(seen) else Specimen(seen.window, empty, empty)
    if sample.mask:
        parts = (scene.cut(decode(sample.mask.read_bytes()).pixels, place, 0)[..., 0] / 128).round()  # 0, 1 and 2
        body = central(parts > 0)
        return Specimen(scene.window(place), body, body & (parts > 1)) if body.any() else None
    seen = observer.settle_on(place)
    if sample.label == Label.ARTEFACT:
        return Specimen(seen.window, seen.body, seen.chromatin)
    if example.layout == Layout.FIELDS and not sample.boxes and not observer.is_nucleated(seen):
        found = observer.find()  # class folders often hold camera views with their one white cell anywhere
        seen = found[0] if len(found) == 1 and sample.label != Label.PLATELET else seen
    return Specimen(seen.window, seen.body, seen.chromatin) if seen.area and observer.is_something(seen) else None


def _boxed(sample: Sample) -> Point | None:
    """The middle of the largest box, which is the cell that a field's label is about."""
    if not sample.boxes:
        return None
    x0, y0, x1, y1 = max(sample.boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
    return (x0 + x1) / 2, (y0 + y1) / 2
