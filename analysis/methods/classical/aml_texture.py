"""The AML screen: the texture, shape and colour of an image's nuclei, for an SVM that says whether it is cancerous."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.features import local_patterns
from analysis.features.first_order import moments
from analysis.features.geometry import shape
from analysis.features.local_patterns import Patterns
from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.framing import view
from analysis.imaging.light import measure_light
from analysis.imaging.nuclei import unsharp
from analysis.imaging.shapes import filled, grown, rings
from analysis.methods.classical.clustering import cluster, ranked
from analysis.methods.classical.outlined import Outlined
from analysis.methods.window import MICRONS_PER_PIXEL
from analysis.trace import Trace, coloured, side_by_side

GROUP = "AML screen"
_DESCRIPTORS = {
    "lbp": local_patterns.lbp,
    "ltp": local_patterns.ltp,
    "rlbp": local_patterns.rlbp,
    "drlbp": local_patterns.drlbp,
    "drltp": local_patterns.drltp,
}
_TERNARY_STEP = 5.0  # T, in grey levels
_CANNY = (100, 200)


@dataclass(frozen=True)
class Settings:
    descriptors: tuple[str, ...] = ("drlbp", "drltp")
    shape_and_colour: bool = True
    by_cell: bool = False  # judge each outlined cell, by a Gaussian kernel, and an image by its most suspicious cell


PAPER = Settings()
DEFAULT = Settings(by_cell=True)
COMPARISONS = {name: replace(PAPER, descriptors=(name,), shape_and_colour=False) for name in _DESCRIPTORS}


@dataclass(frozen=True, eq=False)
class Nuclei:
    """An image's nuclei as the paper finds them."""

    lab: Plane  # [h, w, 3]: CIELAB once the illumination is corrected, each on levels 0 to 255
    mask: Mask
    patterns: Patterns

    @classmethod
    def of(cls, pixels: Rgb, trace: Trace | None = None) -> "Nuclei":
        """From an image at the scale of a window."""
        corrected = measure_light(pixels, view(pixels).lit, uneven=True).balance(pixels)
        lab = np.asarray(cv2.cvtColor(corrected, cv2.COLOR_RGB2LAB), np.float32)
        clusters = ranked(cluster(lab[..., 1:] - 128, 3), -lab[..., 2])  # the bluest comes last
        edges = cv2.Canny(unsharp(corrected * (clusters == 2)[..., None]), *_CANNY) > 0
        joined_up = grown(edges, 1)
        largest = filled(sorted(rings(joined_up), key=cv2.contourArea)[-1:], edges.shape)
        mask = (clusters == 2) | largest
        patterns = Patterns.of(np.asarray(cv2.cvtColor(corrected, cv2.COLOR_RGB2GRAY), np.float32), _TERNARY_STEP)
        if trace:
            trace.show(GROUP, "Even light", "The picture with the lamp's colour and fall-off taken out.", corrected)
            trace.show(
                GROUP, "Colour clusters", "Three colours in CIELAB; the blue one is nuclear.", coloured(clusters)
            )
            trace.show(GROUP, "Edges", "The edges of the nuclear cluster, thickened until they join.", joined_up)
            trace.show(GROUP, "Mask", "The nuclei, with the holes of the largest filled.", mask)
        _show_codes([patterns], mask, trace)
        return cls(lab, mask, patterns)

    def describe(self, settings: Settings) -> Vector:
        inside = self.patterns.within(self.mask)
        texture = joined(*(_DESCRIPTORS[name](inside) for name in settings.descriptors))
        if not settings.shape_and_colour:
            return texture
        largest = filled(sorted(rings(self.mask), key=cv2.contourArea)[-1:], self.mask.shape)
        return joined(
            texture, shape(largest, MICRONS_PER_PIXEL), *(moments(plane)[:2] for plane in self.lab[self.mask].T)
        )


def describe(cell: Outlined, settings: Settings, trace: Trace | None = None) -> Vector:
    """One cell. The paper's settings take its window for a whole image."""
    if not settings.by_cell:
        return Nuclei.of(cell.window.as_photographed(), trace).describe(settings)
    description = cell.description
    _show_codes(description.patterns, description.cell, trace)
    return joined(description.codes, description.shape, description.colour)


def _show_codes(radii: list[Patterns], region: Mask, trace: Trace | None) -> None:
    if trace:
        codes = [plane * region for each in radii for plane in (each.binary, np.maximum(each.upper, each.lower))]
        note = "Each pixel's pattern of lighter and darker neighbours, binary (left) and ternary (right)."
        trace.show(GROUP, "Texture codes", note, side_by_side(codes))
