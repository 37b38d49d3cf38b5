"""How well two methods agree on a quantity: Passing-Bablok regression and Bland-Altman limits, with 95% intervals."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from analysis.evaluation.estimates import Estimate

_Z = NormalDist().inv_cdf(0.975)
_TIE = 1e-12  # relative: percentages that are equal on paper may differ in their last bits


@dataclass(frozen=True)
class Regression:
    slope: Estimate
    intercept: Estimate


@dataclass(frozen=True)
class Limits:
    bias: Estimate  # the mean of the tested method less the reference
    lower: Estimate
    upper: Estimate


def passing_bablok(reference: ArrayLike, tested: ArrayLike) -> Regression | None:
    """The shifted median of the slopes between all pairs of points (Passing and Bablok 1983).

    None where no rising line exists, as for a class that is nearly always absent. Time and memory grow as n².
    """
    x, y = np.asarray(reference, float), np.asarray(tested, float)
    first, second = np.triu_indices(n := len(x), 1)
    dx, dy = (_unless_tied(v[first], v[second]) for v in (x, y))
    usable = _unless_tied(dy, -dx) != 0  # leaves out identical points, and slopes of -1
    dx, dy = dx[usable], dy[usable]
    with np.errstate(divide="ignore"):
        slopes = np.sort(np.where(dx == 0, np.inf, dy / np.where(dx == 0, 1, dx)))
    shift, total = int((slopes < -1).sum()), len(slopes)

    def ranked(rank: int) -> float:
        """Counted from 1, as in the paper."""
        return float(slopes[rank + shift - 1]) if 1 <= rank <= total - shift else np.nan

    slope = (ranked((total + 1) // 2) + ranked(total // 2 + 1)) / 2
    if not 0 < slope < np.inf:
        return None
    rank = round((total - _Z * np.sqrt(n * (n - 1) * (2 * n + 5) / 18)) / 2)
    low, high = ranked(rank), ranked(total - rank + 1)
    intercept = float(np.median(y - slope * x))
    if not np.isfinite([low, high]).all():
        return Regression(Estimate(slope, None, None, n), Estimate(intercept, None, None, n))
    lowest, highest = (float(np.median(y - each * x)) for each in (high, low))
    return Regression(Estimate(slope, low, high, n), Estimate(intercept, lowest, highest, n))


def _unless_tied(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """b - a, or 0 where they are equal on paper."""
    difference = b - a
    return difference * (np.abs(difference) > _TIE * np.abs(b))


def bland_altman(reference: ArrayLike, tested: ArrayLike) -> Limits | None:
    """The bias, and the limits within which 95% of differences lie (Bland and Altman 1986). None under three pairs."""
    from scipy.special import stdtrit  # slow to import

    differences = np.asarray(tested, float) - np.asarray(reference, float)
    if (n := len(differences)) < 3:
        return None
    bias, spread, t = float(differences.mean()), float(differences.std(ddof=1)), float(stdtrit(n - 1, 0.975))

    def around(value: float, variances: float) -> Estimate:
        reach = t * spread * (variances / n) ** 0.5
        return Estimate(value, value - reach, value + reach, n)

    return Limits(around(bias, 1), around(bias - _Z * spread, 3), around(bias + _Z * spread, 3))
