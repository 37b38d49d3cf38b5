"""The analysis job: survey new images, calibrate the whole smear, and examine what that outdates."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import TypeVar

from django.utils import timezone

from analysis import methods, pipeline
from analysis.differential import interval
from analysis.imaging.decoding import Picture, decode
from analysis.results import Calibration, Findings, Layout, Survey
from wbcportal import __version__
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.smears.findings import Found, save_findings
from wbcportal.smears.models import Image, Run, Sheet, Smear
from wbcportal.smears.sheets import TILE_MICRONS, SheetWriter, Tile, cut_tile

# A slice takes a few seconds, so that a STAT smear never waits longer and a crash loses little.
SLICE_IMAGES = 250
SLICE_PIXELS = 50_000_000
# Each new file can change the scale, so cells are found once files have stopped coming for this many seconds.
PAUSE_UNDECLARED = 0.7
PAUSE_DECLARED = 3.0

T = TypeVar("T")
log = logging.getLogger(__name__)


def prepare() -> None:
    """Load now what the first smear would otherwise wait for."""
    methods.load("neural")
    interval(1, 2)


def run(job: Job) -> float | None:
    smear = Smear.objects.get(pk=job.subject)
    if not smear.is_open:
        return None
    method = methods.load(smear.method)
    engine = f"{__version__} {method.name} {method.model}"
    images = list(smear.images.filter(exclusion="", failed=False).select_related("original").order_by("pk"))

    if fresh := [image for image in images if image.engine != engine]:
        _survey(job, _slice(fresh), engine)
        return 0
    if (pause := _pause(smear)) > 0:
        return min(pause, PAUSE_UNDECLARED)

    surveys = {image: Survey(**image.survey or {}) for image in images}
    calibrations = dict(zip(images, pipeline.calibrate(list(surveys.values()), Layout(smear.layout)), strict=True))
    outdated = [i for i, now in calibrations.items() if not i.analysed or i.calibration != (now and asdict(now))]
    if batch := _slice(outdated):
        _examine(job, smear, method, {image: (surveys[image], calibrations[image]) for image in batch})
    return 0 if len(batch) < len(outdated) else None


def _slice(images: list[Image]) -> list[Image]:
    before = accumulate((image.width * image.height for image in images[:SLICE_IMAGES]), initial=0)
    return [image for image, pixels in zip(images[:SLICE_IMAGES], before, strict=False) if pixels < SLICE_PIXELS]


def _pause(smear: Smear) -> float:
    """How much longer to wait for more files."""
    last = smear.receipts.order_by("pk").select_related("upload").last()
    if not last or (last.upload and (last.upload.settled or not last.upload.missing)):
        return 0
    return (PAUSE_DECLARED if last.upload else PAUSE_UNDECLARED) - (timezone.now() - last.at).total_seconds()


def _each(images: Sequence[Image], work: Callable[[Image, Picture], T]) -> Iterator[tuple[Image, T]]:
    """An image that breaks is marked as failed, and fails its smear, but hides nothing on the others."""

    def attempt(image: Image) -> T | None:
        try:
            return work(image, decode(image.original.read(), image.page))
        except Exception:
            log.exception("The analysis of %s failed.", image)
            image.failed = True
            return None

    for image, result in zip(images, pipeline.in_parallel(attempt, images), strict=True):
        if result is not None:
            yield image, result


def _survey(job: Job, images: list[Image], engine: str) -> None:
    for image, survey in _each(images, lambda image, picture: pipeline.survey(picture)):
        image.engine, image.survey, image.analysed, image.problem = engine, asdict(survey), False, survey.problem or ""
    with queue.saving(job):
        _save(images)


def _examine(
    job: Job, smear: Smear, method: methods.Method, plans: dict[Image, tuple[Survey, Calibration | None]]
) -> None:
    def examine(image: Image, picture: Picture) -> tuple[Findings, list[Tile]]:
        survey, calibration = plans[image]
        findings = pipeline.examine(method, picture, survey, calibration)
        return findings, [cut_tile(picture, cell.box, _tile_side(calibration)) for cell in findings.cells]

    writer, found = SheetWriter(smear), {}
    for image, (findings, tiles) in _each(list(plans), examine):
        calibration = plans[image][1]
        image.analysed, image.problem = True, findings.problem or ""
        image.calibration = calibration and asdict(calibration)
        side = _tile_side(calibration)
        found[image] = [Found(cell, *writer.add(tile), side) for cell, tile in zip(findings.cells, tiles, strict=True)]
    writer.flush()

    with queue.saving(job) as smear:
        if smear.is_open:
            Sheet.objects.bulk_create(writer.sheets)
            save_findings(
                Run.objects.create(smear=smear, method=method.name, model=method.model, labels=method.labels), found
            )
            _save(list(plans))


def _tile_side(calibration: Calibration | None) -> float:
    return TILE_MICRONS / calibration.microns_per_pixel if calibration else 0


def _save(images: list[Image]) -> None:
    """Only the analysis's own columns: a person may have excluded an image meanwhile."""
    own = ["engine", "survey", "calibration", "analysed", "problem", "failed"]
    Image.objects.bulk_create(images, update_conflicts=True, unique_fields=["id"], update_fields=own)
