"""CSRS (Ashour et al. 2021): basophil or eosinophil, by classifying, segmenting to suit, and classifying again."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from analysis.features.histogram import histogram_features
from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Rgb
from analysis.methods.classical.csrs import thresholding
from analysis.methods.classical.csrs.planes import colour_plane
from analysis.methods.classical.machine import Kernel, Machine
from analysis.methods.classical.outlined import Outlined
from analysis.trace import Trace, side_by_side

GROUP = "CSRS"
_LEVELS = (0.2 * 255, 0.6 * 255)  # α₁ and α₂


@dataclass(frozen=True)
class Settings:
    ranked: int = 3  # R_k, how many of the features that Inf-FS ranks highest are used
    kernel: Kernel = "cubic"
    width: float = 1.0  # of a Gaussian kernel, in units of √R_k: the paper's fine, medium and coarse are ¼, 1 and 4
    segmenter: Literal["by-class", "algorithm-1", "algorithm-2", "k-means", "fuzzy-c-means"] = "by-class"
    divisor: float = 2  # D_v
    clusters: int = 3  # N_c
    keep_border: bool = False
    outlined: bool = False  # balance the white, stay within EMC-SVM's outline, and measure its cytoplasm too
    more_planes: tuple[str, ...] = ()  # besides the one that HOBD chooses


PAPER = Settings()
DEFAULT = Settings(ranked=42, kernel="gaussian", width=2, keep_border=True, outlined=True, more_planes=("Cr", "Cb"))
COMPARISONS = {
    **{f"ranked-{count}": replace(PAPER, ranked=count) for count in (1, 2, 4, 5, 6, 7)},
    "linear-kernel": replace(PAPER, kernel="linear"),
    "quadratic-kernel": replace(PAPER, kernel="quadratic"),
    "fine-gaussian": replace(PAPER, kernel="gaussian", width=0.25),
    "medium-gaussian": replace(PAPER, kernel="gaussian"),
    "coarse-gaussian": replace(PAPER, kernel="gaussian", width=4),
    **{f"divisor-{divisor}": replace(PAPER, divisor=divisor) for divisor in (3, 4)},
    "algorithm-1": replace(PAPER, segmenter="algorithm-1"),
    "algorithm-2": replace(PAPER, segmenter="algorithm-2"),
    **{f"k-means-{count}": replace(PAPER, segmenter="k-means", clusters=count) for count in (2, 3, 5)},
    **{f"fuzzy-c-means-{n}": replace(PAPER, segmenter="fuzzy-c-means", clusters=n) for n in (3, 5, 6, 10)},
    "keep-border": replace(PAPER, keep_border=True),
}


@dataclass(frozen=True, eq=False)
class Subject:
    """An image for CSRS: a whole field as the paper has it, or one cell's window."""

    pixels: Rgb
    cell: Outlined | None = None  # needed by settings that are `outlined`

    @classmethod
    def of(cls, cell: Outlined, settings: Settings) -> "Subject":
        return cls(cell.window.pixels, cell) if settings.outlined else cls(cell.window.as_photographed())

    def within(self, mask: Mask) -> Mask:
        return mask & self.cell.body if self.cell else mask


@dataclass(frozen=True)
class Stages:
    """The steps of the cascade that need no trained classifier."""

    settings: Settings
    plane: str  # the one with the highest HOBD on the training images

    def initial_region(self, subject: Subject, trace: Trace | None = None) -> Mask:
        """SP₁: the levels between α₁ and α₂."""
        plane = colour_plane(subject.pixels, self.plane)
        region = subject.within((plane >= _LEVELS[0]) & (plane <= _LEVELS[1]))
        if trace:
            note = "The colour plane in which white cells stood out most from their background in training."
            trace.show(GROUP, f"Colour plane ({self.plane})", note, np.dstack([plane] * 3))
            trace.show(
                GROUP, "First threshold", "The middling levels, for a first guess at basophil or eosinophil.", region
            )
        return region

    def final_region(self, subject: Subject, eosinophil: bool, trace: Trace | None = None) -> Mask:
        """SP₂: Algorithm 2 for what CP₁ takes for an eosinophil, else Algorithm 1."""
        settings, segmenter = self.settings, self.settings.segmenter
        second = segmenter == "algorithm-2" or (segmenter == "by-class" and eosinophil)
        if segmenter in ("k-means", "fuzzy-c-means"):
            mask = thresholding.darkest_cluster(subject.pixels, settings.clusters, fuzzy=segmenter != "k-means")
        else:
            algorithm = thresholding.threshold_eosinophil if second else thresholding.threshold_basophil
            thresholded = algorithm(subject.pixels, settings.divisor)
            mask = thresholded.mask
            if trace:
                note = f"The four bands of the {'redness' if second else 'darkness'}, which together set the threshold."
                trace.show(GROUP, "Wavelet bands", note, side_by_side(thresholded.bands))
        region = thresholding.cleaned(subject.within(mask), close=not second, keep_border=settings.keep_border)
        if trace:
            note = "What passes that threshold; its colours help only to tell a basophil from an eosinophil."
            trace.show(GROUP, "Wavelet threshold", note, region)
        return region

    def features(self, subject: Subject, region: Mask) -> Vector:
        """The seven histogram features of a region, in each plane."""
        regions = [region, subject.cell.body & ~subject.cell.nucleus] if subject.cell else [region]
        planes = [colour_plane(subject.pixels, name) for name in (self.plane, *self.settings.more_planes)]
        return joined(*(histogram_features(plane[each]) for plane in planes for each in regions))


@dataclass(frozen=True, eq=False)
class Outcome:
    first: float  # CP₁'s margin, positive for an eosinophil
    region: Mask  # ROI_f; `thresholding.count` counts its cells
    second: float  # CP₂'s


@dataclass(frozen=True, eq=False)
class Cascade:
    stages: Stages
    first: Machine
    second: Machine

    def run(self, subject: Subject, trace: Trace | None = None) -> Outcome:
        first = self.first.margins(self.stages.features(subject, self.stages.initial_region(subject, trace))).item()
        region = self.stages.final_region(subject, first > 0, trace)
        return Outcome(first, region, self.second.margins(self.stages.features(subject, region)).item())
