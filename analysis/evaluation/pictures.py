"""A mistake as a picture: the image embedded as a JPEG, with outlines over it as vectors."""

import base64
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from analysis.evaluation.classes import spoken
from analysis.evaluation.markup import tag
from analysis.evaluation.masks import read_mask
from analysis.evaluation.records import Outcome
from analysis.imaging.decoding import Picture, Refused
from analysis.imaging.rendering import to_jpeg, window
from analysis.imaging.shapes import rings
from analysis.pipeline import ImageResult
from analysis.results import Ring

_CELL_PIXELS, _FIELD_PIXELS = 280, 640
_MARGIN = 1.7  # times the cell's own size, which leaves some red cells beside it for scale


def figure(outcome: Outcome, about: str) -> Element:
    """`about` is a gallery's: "class", "detection" or "outline"."""
    try:
        drawing = _drawing(ImageResult(outcome.sample.path).picture(), outcome, about)
    except Refused:
        drawing = tag("div", "The file cannot be read", class_="blank")
    verdict, detail = _caption(outcome, about)
    sample = outcome.sample
    origin = tag("small", " · ".join(filter(None, (sample.source, sample.patient))), tag("br"), sample.path.name)
    return tag(
        "figure", drawing, tag("figcaption", tag("b", verdict), tag("span", detail), origin), title=str(sample.path)
    )


def _caption(outcome: Outcome, about: str) -> tuple[str, str]:
    problem = "" if outcome.status == "ok" else f"The image was {outcome.status}"
    if about == "detection" and outcome.detection:
        return f"{len(outcome.detection.missed)} missed, {len(outcome.detection.false)} false", problem
    if about == "outline":
        scores = (("cell", outcome.cell_dice), ("nucleus", outcome.nucleus_dice))
        return ", ".join(f"{name} {dice:.2f}" for name, dice in scores if dice is not None).capitalize(), problem
    labelled = f"Labelled {spoken(outcome.truth or '').lower()}"
    if cell := outcome.subject:
        called = "possible blast" if cell.possible_blast else cell.label.text.lower()
        return labelled, f"Called {called}, {cell.confidence:.2f}"
    return labelled, problem or "No cell was found"


def _drawing(picture: Picture, outcome: Outcome, about: str) -> Element:
    lone_in_field = outcome.detection is not None and len(outcome.cells) == 1
    if outcome.subject and (about == "class" or (about == "outline" and lone_in_field)):
        x0, y0, x1, y1 = outcome.subject.box
        width = height = min(round(_MARGIN * max(x1 - x0, y1 - y0, picture.width / 8)), picture.width, picture.height)
        left = int(np.clip((x0 + x1 - width) / 2, 0, picture.width - width))
        top = int(np.clip((y0 + y1 - height) / 2, 0, picture.height - height))
        jpeg = to_jpeg(window(picture, (left + width / 2, top + height / 2), width, _CELL_PIXELS))
    else:
        left, top, width, height = 0, 0, picture.width, picture.height
        jpeg = to_jpeg(picture.pixels, longest=_FIELD_PIXELS if about == "detection" else _CELL_PIXELS)
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    image = tag("image", href=source, x=str(left), y=str(top), width=str(width), height=str(height))
    view, words = f"{left} {top} {width} {height}", ". ".join(_caption(outcome, about))
    return tag("svg", image, *_shapes(outcome, about), viewBox=view, role="img", aria_label=words)


def _shapes(outcome: Outcome, about: str) -> Iterator[Element]:
    for cell in outcome.cells:
        yield _polygon(cell.outline, "cell")
        if about != "detection":
            yield from (_polygon(ring, "nucleus") for ring in cell.nucleus)
    if about == "outline" and outcome.sample.mask:
        yield from (_polygon(ring, "truth") for mask in read_mask(outcome.sample.mask) for ring in rings(mask))
    elif about == "detection" or not outcome.subject:
        for x0, y0, x1, y1 in outcome.sample.boxes or ():
            yield _polygon(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], np.int32), "truth")
    if about == "detection" and outcome.detection:
        for x0, y0, x1, y1 in outcome.detection.missed + outcome.detection.false:
            radius = max(x1 - x0, y1 - y0)
            yield tag("circle", cx=str((x0 + x1) / 2), cy=str((y0 + y1) / 2), r=str(radius))


def _polygon(ring: Ring, style: str) -> Element:
    return tag("polygon", points=" ".join(f"{x + 0.5},{y + 0.5}" for x, y in ring.tolist()), class_=style)
