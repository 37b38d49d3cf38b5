"""Fitting the pixel SVM that outlines cells."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import minimize

from analysis.imaging.arrays import Plane
from analysis.imaging.nuclei import unsharp
from analysis.imaging.shapes import grown
from analysis.methods.classical.emc_svm.cues import SIDE, Cues
from analysis.methods.classical.emc_svm.pixel_svm import cues_after, margins
from analysis.training.specimens import Example, specimen
from analysis.training.views import view

_PIXELS = 60  # drawn from each view
_ALTERED, _TOUCHED, _EMPTY = 0.85, 0.3, 0.04  # shares of the views
_PENALTY = 1e-4
_STEPS = 150


def pixels(example: Example, other: Example, rounds: Plane, seed: Sequence[int]) -> tuple[Plane, Plane] | None:
    """Some pixels of a random view: their cues after these rounds, [cues, n], and ±1 for cell and nucleus, [2, n]."""
    rng = np.random.default_rng(seed)
    subject = specimen(example, heading=rng.uniform(0, 2 * np.pi) if rng.random() < _EMPTY else None)
    if subject is None:
        return None
    if rng.random() < _ALTERED:
        touching = [specimen(other)] * int(rng.integers(1, 4)) if subject.body.any() and rng.random() < _TOUCHED else []
        subject = view(
            subject,
            rng,
            off_centre=2.5,
            scale_error=0.18,
            quick_stains=0.25,
            beside=[each for each in touching if each],
        )
    masks = (subject.body, subject.nucleus)
    shares = np.array(
        [cv2.resize(mask.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA) for mask in masks]
    )
    # Distant glass is easy, so most pixels come from the cell and its surroundings; half-covered ones say nothing.
    odds = (np.where(grown(shares[0] > 0, 8), 1, 0.15) * (shares != 0.5).all(axis=0)).ravel()
    chosen = rng.choice(SIDE * SIDE, _PIXELS, p=odds / odds.sum())
    cues = Cues(unsharp(subject.window.pixels), subject.window.lit)
    return cues_after(cues, rounds)[:, chosen], np.sign(shares.reshape(2, -1)[:, chosen] - 0.5)


def fit_round(cues: Plane, truth: Plane) -> Plane:
    """The two quadratic forms, [2, cues, cues], that minimise the squared hinge loss. The first cue is the constant.

    scikit-learn would need every product of two cues written out, which is gigabytes; xᵀWx needs none.
    """
    moments = (cues @ cues.T).astype(np.float64) / cues.shape[1]
    whitening = np.linalg.inv(np.linalg.cholesky(moments + 1e-3 * np.eye(len(cues)))).astype(np.float32)
    blocks = [
        (whitening @ cues[:, start : start + 2048], truth[:, start : start + 2048])  # each fits the processor's cache
        for start in range(0, cues.shape[1], 2048)
    ]
    shape = (2, len(cues), len(cues))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        forms, total, slope = flat.reshape(shape).astype(np.float32), 0.0, np.zeros(shape)
        for points, sides in blocks:
            short = (1 - sides * margins(forms, points)).clip(min=0)
            total += float((short * short).sum())
            slope -= 2 * (points * (short * sides)[:, None]) @ points.T
        return total / cues.shape[1] + _PENALTY * flat @ flat, slope.ravel() / cues.shape[1] + 2 * _PENALTY * flat

    best = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    return (whitening.T @ best.reshape(shape) @ whitening).astype(np.float32)
