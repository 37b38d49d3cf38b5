"""How well one number follows another: the area under the ROC curve, and Pearson's r."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.evaluation.estimates import Estimate, Floats, Patients, bootstrap


def auc(positive: ArrayLike, scores: ArrayLike, patients: Patients = ()) -> Estimate | None:
    """The chance that a positive outscores a negative, a tie counting half. None unless there are both."""
    truth, values = np.asarray(positive, bool), np.asarray(scores, np.float64)
    negatives = np.flatnonzero(~truth)[np.argsort(values[~truth])]
    under = np.searchsorted(values[negatives], values[truth], "left")
    up_to = np.searchsorted(values[negatives], values[truth], "right")

    def statistic(weights: Floats) -> Floats:
        running = np.pad(weights[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
        wins = weights[:, truth] * (running[:, under] + running[:, up_to]) / 2
        return wins.sum(axis=1) / (weights[:, truth].sum(axis=1) * running[:, -1])

    return bootstrap(statistic, len(truth), patients)


def correlation(first: ArrayLike, second: ArrayLike) -> Estimate | None:
    """Pearson's r. None for under three pairs, which always lie on a line, or if either side never varies."""
    x, y = np.asarray(first, np.float64), np.asarray(second, np.float64)

    def statistic(weights: Floats) -> Floats:
        dx, dy = (side - (weights @ side)[:, None] / len(side) for side in (x, y))
        xx, yy, xy = ((weights * product).sum(axis=1) for product in (dx * dx, dy * dy, dx * dy))
        return np.where(np.minimum(xx, yy) > 1e-12, (xy / np.sqrt(xx * yy)).clip(-1, 1), np.nan)

    return bootstrap(statistic, len(x)) if len(x) >= 3 else None
