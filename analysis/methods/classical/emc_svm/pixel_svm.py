"""The default outlines: an SVM with a quadratic kernel labels each pixel, then twice revises its own answer."""

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane
from analysis.imaging.shapes import opened
from analysis.methods.classical.emc_svm.cues import SIDE, Cues
from analysis.methods.window import MICRONS_PER_PIXEL, PIXELS, central_cell
from analysis.trace import Trace, side_by_side

ROUNDS = 3


def margins(forms: Plane, cues: Plane) -> Plane:
    """xᵀWx for each pixel's cues x, [cues, pixels], and each quadratic form W, [2, cues, cues]: [2, pixels]."""
    return np.einsum("kcp,cp->kp", (forms.reshape(-1, len(cues)) @ cues).reshape(len(forms), *cues.shape), cues)


def cues_after(cues: Cues, rounds: Plane) -> Plane:
    """The cues for the round that follows these, [rounds, 2, cues, cues]."""
    current = cues.first()
    for forms in rounds:
        current = cues.given(margins(forms, current).reshape(2, SIDE, SIDE))
    return current


def outline(lit: Mask, cues: Cues, rounds: Plane, trace: Trace | None = None) -> tuple[Mask, Mask]:
    """The masks of the central cell and of its nucleus, at the window's size."""
    last = margins(rounds[-1], cues_after(cues, rounds[:-1])).reshape(2, SIDE, SIDE).clip(-1.5, 1.5)
    cell, nucleus = (
        cv2.resize(cv2.GaussianBlur(m, (0, 0), s), (PIXELS, PIXELS)) for m, s in zip(last, (1, 0.5), strict=True)
    )
    if trace:
        note = "How surely each pixel is of the cell (left) and of its nucleus (right); each is cut at mid-grey."
        trace.show("EMC-SVM", "Pixel scores", note, side_by_side([cell, nucleus]))
    body = central_cell(opened(lit & (cell > 0), 0.6 / MICRONS_PER_PIXEL))
    return body, body & (nucleus > 0)
