"""Running the engine over stored images, for the primary analysis and for second opinions alike."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

from analysis import pipeline
from analysis.imaging.decoding import Picture, decode
from analysis.methods import Method
from analysis.results import Calibration, Findings, Survey
from wbcportal.smears.findings import Found
from wbcportal.smears.models import Image, Run, Sheet, Smear
from wbcportal.smears.sheets import TILE_MICRONS, SheetWriter, Tile, cut_tile

# A slice takes a few seconds, so that a STAT smear never waits longer and a crash loses little.
SLICE_IMAGES = 250
SLICE_PIXELS = 50_000_000

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass
class Examined:
    """One method's pass over a slice. Images on which it broke are left out."""

    smear: Smear
    method: Method
    sheets: list[Sheet]
    findings: dict[Image, Findings] = field(default_factory=dict)
    found: dict[Image, list[Found]] = field(default_factory=dict)

    def save_run(self, *, primary: bool) -> Run:
        Sheet.objects.bulk_create(self.sheets)
        method = self.method
        return self.smear.runs.create(
            method=method.name, model=method.model, labels=method.labels, scope=method.scope, primary=primary
        )


def first_slice(images: list[Image]) -> list[Image]:
    before = accumulate((image.width * image.height for image in images[:SLICE_IMAGES]), initial=0)
    return [image for image, pixels in zip(images[:SLICE_IMAGES], before, strict=False) if pixels < SLICE_PIXELS]


def each(images: Sequence[Image], work: Callable[[Image, Picture], T]) -> Iterator[tuple[Image, T]]:
    """Skips an image that breaks, so that it hides nothing on the others. The caller must mark it."""

    def attempt(image: Image) -> T | None:
        try:
            return work(image, decode(image.original.read(), image.page))
        except Exception:
            log.exception("The analysis of %s failed.", image)
            return None

    for image, result in zip(images, pipeline.in_parallel(attempt, images), strict=True):
        if result is not None:
            yield image, result


def examine(smear: Smear, method: Method, calibrations: Mapping[Image, Calibration | None]) -> Examined:
    def tile_side(image: Image) -> float:
        calibration = calibrations[image]
        return TILE_MICRONS / calibration.microns_per_pixel if calibration else 0

    def work(image: Image, picture: Picture) -> tuple[Findings, list[Tile]]:
        findings = pipeline.examine(method, picture, Survey(**image.survey or {}), calibrations[image])
        return findings, [cut_tile(picture, cell.box, tile_side(image)) for cell in findings.cells]

    writer = SheetWriter(smear)
    examined = Examined(smear, method, writer.sheets)
    for image, (findings, tiles) in each(list(calibrations), work):
        examined.findings[image] = findings
        examined.found[image] = [
            Found(cell, *writer.add(tile), tile_side(image)) for cell, tile in zip(findings.cells, tiles, strict=True)
        ]
    writer.flush()
    return examined
