"""Which cells of an image are reported and which are counted: the rules for exports, neighbours and edges."""

import math
from dataclasses import replace

import cv2
import numpy as np

from analysis.imaging.arrays import Plane
from analysis.imaging.fingerprints import fingerprint
from analysis.imaging.quality import COARSEST_CLASSIFIED, SOFT, is_blurred, is_burnt_out
from analysis.labels import Label
from analysis.methods.observer import Observer, Sighting
from analysis.methods.scene import Scene
from analysis.results import Box, Cell, Findings, Layout, Ring
from analysis.threads import spread

NO_CENTRAL_CELL = "No cell was found in the middle of this single-cell image; check it by eye, or change the layout."

_MOSTLY_CUT = 0.34  # a cell with this share of its outline along the edge is about half in view
_WELL_CUT = 0.28  # and with this, about three fifths
_SLIVER = 45.0  # µm²: a cut cell with less in view is mostly beyond the edge, whatever its shape


def census(observer: Observer, layout: Layout) -> Findings:
    if layout == Layout.SINGLE_CELLS:
        return _export(observer)
    cells = spread(lambda seen: _in_field(observer, seen), observer.find())
    return Findings(sorted(cells, key=lambda cell: (cell.box[1], cell.box[0])))


def _in_field(observer: Observer, sighting: Sighting) -> Cell:
    """A field can be good in one part and poor in another, where a blast would pass for a mature cell."""
    window, microns = sighting.window, observer.scene.microns_per_pixel
    sample = window.as_photographed()[::3, ::3][window.lit[::3, ::3]]
    poor = is_blurred(window.blur() / microns, microns) or is_burnt_out(sample)
    cell = described(observer, sighting, counted=_in_view(sighting), wary=poor or sighting.cut >= _WELL_CUT)
    return replace(cell, label=Label.UNCLASSIFIED) if poor and cell.label != Label.BLAST else cell


def _export(observer: Observer) -> Findings:
    """The central cell, then any neighbour that looks like a blast."""
    middle = observer.scene.middle
    seen = observer.central()
    central = seen if seen.area and observer.is_something(seen) else None
    others = observer.find(known=central)
    if central is None:  # a crop made by hand can be well off centre
        central = min(filter(_in_view, others), key=lambda other: math.dist(other.centre, middle), default=None)
    cells = [described(observer, central, counted=True)] if central else []
    neighbours = [described(observer, other, counted=False) for other in others if other is not central]
    # Beside a platelet, a white cell may be what the picture was taken for, so it stays in sight.
    beside_platelet = bool(cells) and cells[0].label == Label.PLATELET
    cells += [cell for cell in neighbours if cell.possible_blast or beside_platelet]
    return Findings(cells, None if cells else NO_CENTRAL_CELL)


def described(observer: Observer, sighting: Sighting, *, counted: bool, wary: bool = False) -> Cell:
    """If `wary`, or in soft focus, a mere hint of a blast makes the cell a possible one."""
    verdict, scene = observer.verdict(sighting), observer.scene
    label, possible_blast = verdict.label, verdict.possible_blast
    hinted, microns = verdict.hints_at_blast and label != Label.BLAST, scene.microns_per_pixel
    if hinted and (wary or is_blurred(sighting.window.blur() / microns, microns, SOFT)):
        label, possible_blast = Label.UNCLASSIFIED, True
    too_coarse = microns > COARSEST_CLASSIFIED
    if too_coarse or (label == Label.BLAST and not counted):
        label, possible_blast = Label.UNCLASSIFIED, possible_blast or label == Label.BLAST
    outline = ring(sighting.outline, scene)
    return Cell(
        label=label,
        counted=counted,
        possible_blast=possible_blast,
        apl_score=verdict.apl_score,
        box=bounds(outline),
        outline=outline,
        nucleus=[ring(lobe, scene) for lobe in sighting.nucleus],
        confidence=verdict.confidence,
        probabilities=verdict.probabilities,
        embedding=verdict.embedding,
        fingerprint=fingerprint(sighting.window.pixels, sighting.window.lit, sighting.body),
    )


def _in_view(sighting: Sighting) -> bool:
    """Whether most of a cell is inside the field."""
    return sighting.cut < (_MOSTLY_CUT if sighting.area > _SLIVER else 0.1)


def ring(outline: Plane, scene: Scene) -> Ring:
    """An outline in whole pixels within the image, with no more corners than a tolerance of 0.12 µm needs."""
    simple = cv2.approxPolyDP(outline, 0.12 / scene.microns_per_pixel, True).reshape(-1, 2)
    corners = simple if len(simple) >= 3 else outline
    return np.clip(corners, 0, (scene.picture.width - 1, scene.picture.height - 1)).astype(np.int32)


def bounds(outline: Ring) -> Box:
    x, y, width, height = cv2.boundingRect(outline)
    return x, y, x + width, y + height
