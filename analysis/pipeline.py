"""The one path from files to flags: `survey` each image, `calibrate` the smear, `examine` each image, summarise."""

import hashlib
import math
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict

from analysis import methods
from analysis.features.sizes import measure
from analysis.flags import Summary, summarise
from analysis.folders import image_files
from analysis.imaging import admission
from analysis.imaging.decoding import Picture, Refused, decode
from analysis.imaging.quality import BLAST_UNCOUNTED, caveat
from analysis.imaging.scale import NO_SCALE, calibrate
from analysis.imaging.survey import SURVEY_SIDE, survey
from analysis.methods import Method
from analysis.methods.explanation import explanation
from analysis.methods.pointing import pointed_at
from analysis.methods.scene import Scene
from analysis.methods.screening import examine, still_suspect
from analysis.repeats import View, same_cells, to_drop
from analysis.results import SLIDE_TARGET, Box, Calibration, Cell, Layout, Survey
from analysis.slides import SlideCount, count_slide, holds_slide
from analysis.sources import Source, on_disk, unpacked
from analysis.threads import in_parallel
from analysis.trace import Stage, Trace

__all__ = [
    "NO_SCALE",
    "SURVEY_SIDE",
    "Analysis",
    "ImageResult",
    "Stage",
    "Trace",
    "analyse",
    "calibrate",
    "caveat",
    "cell_at",
    "examine",
    "explain",
    "in_parallel",
    "side_needed",
    "still_suspect",
    "survey",
]

_KEPT_BYTES = 64 * 2**20
_FINE_ENOUGH = 0.25  # µm a pixel: all that a 40× objective resolves. With a stronger one, SURVEY_SIDE keeps more


def side_needed(width: int, height: int, calibration: Calibration | None) -> float:
    """How many pixels along the longer side are `enough` to decode for an image's cells, or else for its survey."""
    return max(SURVEY_SIDE, max(width, height) * calibration.microns_per_pixel / _FINE_ENOUGH if calibration else 0)


def explain(method: Method, picture: Picture, calibration: Calibration, box: Box) -> Trace:
    """The stages and measurements of whatever lies in a box, whichever method or person drew it."""
    return explanation(method.observer(Scene(picture, calibration.microns_per_pixel)), calibration.layout, box)


def cell_at(method: Method, picture: Picture, calibration: Calibration, x: float, y: float) -> Cell:
    """The counted cell at a pixel that a person chose. Where nothing can be outlined, an `unclassified` 12 µm circle.

    A pixel beyond the image is taken to be the nearest one inside it.
    """
    place = float(min(max(x, 0), picture.width - 1)), float(min(max(y, 0), picture.height - 1))
    return pointed_at(method.observer(Scene(picture, calibration.microns_per_pixel)), place, len(method.labels))


class Place(TypedDict):
    path: str
    page: int
    box: list[int]


@dataclass(frozen=True)
class ImageResult:
    """One page of a file, or a whole file that was refused or repeats another."""

    path: Path
    page: int = 0
    status: Literal["ok", "unusable", "refused"] = "ok"
    message: str | None = None
    survey: Survey | None = None
    calibration: Calibration | None = None
    cells: list[Cell] = field(default_factory=list)
    repeats: dict[Cell, Place] = field(default_factory=dict)  # those of its cells that count in another image
    duplicate_of: Path | None = None
    screen: float | None = None  # as in `Findings`
    source: Source | None = field(default=None, repr=False, compare=False)  # by default, the file at `path`
    slide: SlideCount | None = None  # if it is a whole slide; its `cells` are then those of all its regions
    may_show_blast: bool = False  # as in `Findings`

    def picture(self, enough: float = math.inf) -> Picture:
        """Decode the page again; results hold no pixels. Raises Refused."""
        return decode((self.source or on_disk(self.path)).read(), self.page, enough)

    def as_json(self) -> dict[str, Any]:
        sized = self.survey or self.slide
        return {
            "path": str(self.path),
            "page": self.page,
            "status": self.status,
            "message": self.message,
            "width": sized and sized.width,
            "height": sized and sized.height,
            "microns_per_pixel": self.calibration and self.calibration.microns_per_pixel,
            "scale_from": self.calibration and self.calibration.scale_from,
            "layout": self.calibration and str(self.calibration.layout),
            "duplicate_of": self.duplicate_of and str(self.duplicate_of),
            "screen": self.screen and round(self.screen, 4),
            "cells": [_cell_json(cell, self.calibration, self.repeats.get(cell)) for cell in self.cells],
        } | ({"regions": self.slide.as_json()} if self.slide else {})


@dataclass(frozen=True)
class Analysis:
    method: str
    model: str
    images: list[ImageResult]
    summary: Summary
    scope: str = ""  # the method's

    def as_json(self) -> dict[str, Any]:
        images = [image.as_json() for image in self.images]
        return {
            "method": self.method,
            "model": self.model,
            "scope": self.scope,
            "images": images,
        } | self.summary.as_json()


def analyse(
    paths: Iterable[str | Path],
    method: str = "neural",
    layout: Layout = Layout.AUTO,
    profile: float | None = None,
    selected: Collection[Path] = (),
    target: int = SLIDE_TARGET,
) -> Analysis:
    """Analyse files, folders and archives as one smear. Raises FileNotFoundError for a missing path or empty folder.

    `profile` is a calibrated microscope's µm a pixel. An image is needed twice, for its survey and for its cells.
    Only the first few stay decoded in between, so that memory does not grow with the smear.
    The images at or under the `selected` paths show cells that someone picked out, which are not counted.
    A whole slide is read until it has given `target` leukocytes.
    """
    files, engine = list(unpacked(image_files(paths))), methods.load(method)
    images: list[ImageResult] = []
    firsts: dict[bytes, Path] = {}
    kept: dict[Source | None, Picture] = {}
    room = _KEPT_BYTES
    for digest, pages, picture in in_parallel(_survey_file, files):
        path = pages[0].path
        if picture and picture.pixels.nbytes <= room:
            kept[pages[0].source], room = picture, room - picture.pixels.nbytes
        if digest in firsts:
            message = f"The same file as {firsts[digest]}; its cells are counted once."
            pages = [replace(page, status="unusable", message=message, duplicate_of=firsts[digest]) for page in pages]
        elif digest:
            firsts[digest] = path
        images += pages
    surveys = [image.survey for image in images if image.survey and not image.duplicate_of]
    calibrations = dict(zip(surveys, calibrate(surveys, layout, profile), strict=True))
    images = list(in_parallel(partial(_examine_page, engine, calibrations, kept), images))
    images = [_count_slide(engine, target, image) if image.slide else image for image in images]
    refused = len({image.source for image in images if image.status == "refused"})
    unfinished = f"{refused} of {len(files)} files could not be read" if refused else None
    regions = [found for image in images if image.slide for found in image.slide.findings.values()]
    if any(image.may_show_blast for image in images) or any(found.may_show_blast for found in regions):
        unfinished = BLAST_UNCOUNTED
    images = _with_repeats([_as_selected(image, selected) for image in images])
    cells = [cell for image in images for cell in image.cells if cell not in image.repeats]
    summary = summarise(cells, unfinished=unfinished, known=engine.labels)
    return Analysis(engine.name, engine.model, images, summary, engine.scope)


def _survey_file(source: Source) -> tuple[bytes | None, list[ImageResult], Picture | None]:
    """The file's SHA-256, its surveyed pages, and its picture if it has just one; or only its refusal."""
    if holds_slide(source):
        return None, [ImageResult(source.path, source=source, slide=SlideCount(0, 0))], None
    pages, picture = [], None
    try:
        data = source.read()
        with closing(admission.surveyed(data)) as surveyed:
            for page, picture, seen in surveyed:  # noqa: B007
                pages.append(ImageResult(source.path, page, survey=seen, source=source))
    except Refused as refusal:
        return None, [_refused(ImageResult(source.path, source=source), refusal)], None
    return hashlib.sha256(data).digest(), pages, picture if len(pages) == 1 else None


def _refused(image: ImageResult, refusal: Refused) -> ImageResult:
    return replace(image, status="refused", message=f"{image.path.name}: {refusal}")


def _examine_page(
    method: Method,
    calibrations: dict[Survey, Calibration | None],
    kept: dict[Source | None, Picture],
    image: ImageResult,
) -> ImageResult:
    if image.survey is None or image.duplicate_of:
        return image
    calibration = calibrations[image.survey]
    picture, enough = kept.get(image.source), side_needed(image.survey.width, image.survey.height, calibration)
    try:
        if not picture or max(picture.pixels.shape) < min(enough, max(picture.width, picture.height)):
            picture = image.picture(enough)
        findings = examine(method, picture, image.survey, calibration)
    except Refused as refusal:  # the file changed since its survey
        return _refused(image, refusal)
    examined = partial(replace, image, calibration=calibration)
    if findings.problem:
        return examined(status="unusable", message=findings.problem, may_show_blast=findings.may_show_blast)
    message = caveat(calibration, image.survey.softer_blur) if calibration else None
    return examined(message=message, cells=findings.cells, screen=findings.screen)


def _count_slide(method: Method, target: int, image: ImageResult) -> ImageResult:
    try:
        count = count_slide(image.path, partial(examine, method), target)
    except Refused as refusal:
        return _refused(replace(image, slide=None), refusal)
    image = replace(image, slide=count, message=count.message, calibration=count.calibration, cells=count.cells)
    if count.damaged:  # the cells of the other regions still raise flags
        return _refused(image, Refused(f"{len(count.damaged)} of the slide's regions are damaged; copy it again."))
    return image if count.calibration else replace(image, status="unusable")


def _as_selected(image: ImageResult, selected: Collection[Path]) -> ImageResult:
    if any(image.path.resolve().is_relative_to(path.resolve()) for path in selected):
        return replace(image, cells=[cell.uncounted() for cell in image.cells])
    return image


def _with_repeats(images: list[ImageResult]) -> list[ImageResult]:
    found = [(number, cell) for number, image in enumerate(images) for cell in image.cells]
    repeats: list[dict[Cell, Place]] = [{} for _ in images]
    for places in same_cells([cell.fingerprint for _, cell in found], [number for number, _ in found]):
        views = {View(found[at][1].fingerprint, found[at][1], found[at][1].confidence): found[at] for at in places}
        for view, instead in to_drop(list(views)).items():
            (number, cell), (other, kept) = views[view], views[instead]
            repeats[number][cell] = Place(path=str(images[other].path), page=images[other].page, box=list(kept.box))
    return [replace(image, repeats=own) for image, own in zip(images, repeats, strict=True)]


def _cell_json(cell: Cell, calibration: Calibration | None, repeats: Place | None) -> dict[str, Any]:
    return {
        "box": list(cell.box),
        "outline": cell.outline.tolist(),
        "nucleus": [ring.tolist() for ring in cell.nucleus],
        "label": str(cell.label),
        "confidence": round(cell.confidence, 4),
        "counted": cell.counted and not repeats,
        "repeats": repeats,
        "possible_blast": cell.possible_blast and not repeats,
        "measurements": calibration and measure(cell.outline, cell.nucleus, calibration.microns_per_pixel),
    }
