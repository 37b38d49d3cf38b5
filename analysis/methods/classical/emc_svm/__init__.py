"""EMC-SVM (Sajjad et al. 2016): outline a cell by colour, describe it, and name it by an ensemble of SVMs."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from analysis.features import wavelets
from analysis.features.cooccurrence import cooccurrence
from analysis.features.first_order import statistics
from analysis.features.geometry import geometry
from analysis.features.vectors import Vector, joined
from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.nuclei import unsharp
from analysis.methods.classical.emc_svm import pixel_svm, segmenters
from analysis.methods.classical.emc_svm.cues import Cues
from analysis.methods.classical.outlined import Outlined
from analysis.methods.window import MICRONS_PER_PIXEL, Window
from analysis.trace import Trace, coloured, parts, side_by_side

GROUP = "EMC-SVM"
_PAPER_SIDE = 256  # pixels


@dataclass(frozen=True)
class Settings:
    segmenter: Literal["k-means", "adaptive-threshold", "active-contour", "pixel-svm"] = "k-means"
    balanced: bool = False  # whether the white is balanced first
    wavelet: str = "db2"
    whole_cell: bool = False  # describe the cytoplasm and the colours too, and learn the cells that are of no class
    classifier: Literal["ensemble", "linear", "naive-bayes"] = "ensemble"


PAPER = Settings()
DEFAULT = Settings(segmenter="pixel-svm", balanced=True, whole_cell=True)
COMPARISONS = {
    "adaptive-threshold": replace(PAPER, segmenter="adaptive-threshold"),
    "active-contour": replace(PAPER, segmenter="active-contour"),
    "linear-svm": replace(PAPER, classifier="linear"),
    "naive-bayes": replace(PAPER, classifier="naive-bayes"),
}


def outline(window: Window, settings: Settings, rounds: Plane, trace: Trace | None = None) -> Outlined:
    """The cell in the middle of a window. `rounds` are the pixel SVM's weights, which only that segmenter needs."""
    sharpened = unsharp(_pixels(window, settings))
    if trace:
        trace.show(GROUP, "Sharpened", "The 30 µm around the cell, with its edges sharpened.", sharpened)
    if settings.segmenter == "pixel-svm":
        cues = Cues(sharpened, window.lit)
        _show_clusters(cues.clusters, trace)
        body, nucleus = pixel_svm.outline(window.lit, cues, rounds, trace)
    elif settings.segmenter == "k-means":
        clusters = segmenters.colour_clusters(sharpened)
        _show_clusters(clusters, trace)
        body, nucleus = segmenters.from_clusters(clusters, sharpened)
    elif settings.segmenter == "adaptive-threshold":
        body, nucleus = segmenters.adaptive_threshold(sharpened)
    else:
        body, nucleus = segmenters.active_contour(sharpened)
    if trace:
        trace.show(GROUP, "Masks", "The nucleus (dark) and cytoplasm (light) that were measured.", parts(body, nucleus))
    return Outlined(window, body & window.lit, nucleus & window.lit)


def describe(cell: Outlined, settings: Settings, trace: Trace | None = None) -> Vector:
    if settings.whole_cell:
        description = cell.description
        if trace:
            note = "How deeply each part is stained, against the nucleus; the textures are measured on this."
            trace.show(GROUP, "Colour plane", note, -description.dyes.depth)
        _show_bands(description.bands, trace)
        return joined(description.shape, description.colour, description.texture, description.codes)
    size = (_PAPER_SIDE, _PAPER_SIDE)
    grey = cv2.resize(cv2.cvtColor(_pixels(cell.window, settings), cv2.COLOR_RGB2GRAY), size) / np.float32(255)
    nucleus = cv2.resize(cell.nucleus.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    bands = wavelets.decompose(grey * nucleus, settings.wavelet)
    _show_bands(bands, trace)
    region: Mask = wavelets.covered(nucleus, bands.approximation) > 0.5
    return joined(
        geometry(cell.nucleus, cell.body, MICRONS_PER_PIXEL),
        statistics(bands.approximation, region),
        cooccurrence(bands.approximation, region),
    )


def _pixels(window: Window, settings: Settings) -> Rgb:
    return window.pixels if settings.balanced else window.as_photographed()


def _show_clusters(clusters: np.ndarray, trace: Trace | None) -> None:
    if trace:
        note = "The pixels sorted into four colours by hue, saturation and intensity; dark blue is the deepest stain."
        trace.show(GROUP, "Colour clusters", note, coloured(clusters))


def _show_bands(bands: wavelets.Bands, trace: Trace | None) -> None:
    if trace:
        details = [np.linalg.norm(level, axis=0) for level in bands.details]
        note = "The coarse picture (top left), then the fine, middling and coarse detail of chromatin and granules."
        trace.show(GROUP, "Wavelet bands", note, side_by_side([bands.approximation, *details]))
