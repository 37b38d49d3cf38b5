"""Whether a stated confidence is borne out: of the cells named at 0.8, four in five should be right."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.evaluation.estimates import Estimate, Patients, bootstrap, share

BINS = 10


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    confidence: float  # the mean of its cells
    accuracy: Estimate


def reliability(confidence: ArrayLike, right: ArrayLike, patients: Patients = ()) -> list[Bin]:
    """The bins of equal width that hold any cell."""
    stated, hits = np.asarray(confidence, np.float64), np.asarray(right, bool)
    table = []
    for number, inside in enumerate(_membership(stated).T):
        own = [patient for patient, kept in zip(patients, inside, strict=False) if kept]
        if accuracy := share(hits[inside].tolist(), own):
            table.append(Bin(number / BINS, (number + 1) / BINS, float(stated[inside].mean()), accuracy))
    return table


def calibration_error(confidence: ArrayLike, right: ArrayLike, patients: Patients = ()) -> Estimate | None:
    """ECE (Naeini 2015): the gap between confidence and accuracy in each bin, weighted by the bin's cells."""
    stated = np.asarray(confidence, np.float64)
    gaps = _membership(stated) * (stated - np.asarray(right, bool))[:, None]
    return bootstrap(lambda weights: abs(weights @ gaps).sum(axis=1) / weights.sum(axis=1), len(stated), patients)


def _membership(confidence: NDArray[np.float64]) -> NDArray[np.bool_]:
    """[cells, BINS]. The last bin includes 1."""
    return (confidence * BINS).astype(int).clip(0, BINS - 1)[:, None] == np.arange(BINS)
