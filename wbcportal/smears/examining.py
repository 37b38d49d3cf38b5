"""Running the engine over stored images, for the primary analysis and for second opinions alike."""

import logging
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

from analysis import pipeline
from analysis.imaging.decoding import Picture
from analysis.methods import Method
from analysis.results import Calibration, Findings, Survey
from wbcportal.smears.findings import Found
from wbcportal.smears.models import Image, Run, Sheet, Smear
from wbcportal.smears.pictures import picture_of
from wbcportal.smears.sheets import Tile, cut_tile, store

# A slice takes a few seconds, so that a STAT smear never waits longer and a crash loses little.
SLICE_IMAGES = 250
SLICE_PIXELS = 50_000_000
TILES_IN_MEMORY = 288  # 57 MB

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass
class Examined:
    """One method's pass over a slice. Images on which it broke are left out."""

    smear: Smear
    method: Method
    findings: dict[Image, Findings] = field(default_factory=dict)
    found: dict[Image, list[Found]] = field(default_factory=dict)

    def save_run(self, *, primary: bool) -> Run:
        Sheet.objects.bulk_create({found.sheet for finds in self.found.values() for found in finds})
        method = self.method
        return self.smear.runs.create(
            method=method.name, model=method.model, labels=method.labels, scope=method.scope, primary=primary
        )


def first_slice(images: list[Image]) -> list[Image]:
    before = accumulate((image.width * image.height for image in images[:SLICE_IMAGES]), initial=0)
    return [image for image, pixels in zip(images[:SLICE_IMAGES], before, strict=False) if pixels < SLICE_PIXELS]


def each(
    images: Sequence[Image], work: Callable[[Image, Picture], T], calibrations: Mapping[Image, Calibration | None] = {}
) -> Iterator[tuple[Image, T]]:
    """Skips an image that breaks, so that it hides nothing on the others. The caller must mark it."""

    def attempt(image: Image) -> T | None:
        try:
            enough = pipeline.side_needed(image.width, image.height, calibrations.get(image))
            return work(image, picture_of(image, enough))
        except Exception:
            log.exception("The analysis of %s failed.", image)
            return None

    for image, result in zip(images, pipeline.in_parallel(attempt, images), strict=True):
        if result is not None:
            yield image, result


def examine(
    smear: Smear, method: Method, calibrations: Mapping[Image, Calibration | None], held: Container[Image] = ()
) -> Examined:
    def work(image: Image, picture: Picture) -> tuple[Findings, list[Tile]]:
        calibration = calibrations[image]
        findings = pipeline.examine(method, picture, Survey(**image.survey or {}), calibration)
        findings = pipeline.still_suspect(findings) if image in held else findings
        return findings, [cut_tile(picture, cell, calibration) for cell in findings.cells if calibration]

    def store_waiting() -> None:
        for (image, _), found in zip(waiting, store(smear, [tile for _, tile in waiting]), strict=True):
            examined.found[image].append(found)
        waiting.clear()

    examined = Examined(smear, method)
    waiting: list[tuple[Image, Tile]] = []
    for image, (findings, tiles) in each(list(calibrations), work, calibrations):
        examined.findings[image], examined.found[image] = findings, []
        waiting += [(image, tile) for tile in tiles]
        if len(waiting) >= TILES_IN_MEMORY:
            store_waiting()
    store_waiting()
    return examined
