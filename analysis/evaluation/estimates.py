"""A figure with its 95% interval: exact for a share, and from a seeded bootstrap for anything else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.differential import interval

Floats = NDArray[np.float64]
Patients = Sequence[str | None]  # one for each item; None where it is not known
Statistic = Callable[[Floats], Floats]  # [rounds, items] times each item was drawn -> [rounds], NaN if undefined

_BLOCKS, _ROUNDS = 10, 100  # a thousand rounds, in blocks so that the weights stay small


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # None when there is too little to resample
    high: float | None
    n: int  # the images, cells or smears that it rests on
    count: int | None = None  # for a share, how many of `n`


def share(hits: Sequence[bool], patients: Patients = ()) -> Estimate | None:
    """The fraction that is true, or None of nothing.

    One patient's cells tend to fail together, so the exact interval is widened to cover a bootstrap of the patients.
    """
    if not hits:
        return None
    units = _units(patients, len(hits))
    return pooled_share(np.bincount(units, hits), np.bincount(units))


def pooled_share(hits: ArrayLike, items: ArrayLike) -> Estimate | None:
    """The same from each patient's own numbers."""
    present = np.asarray(items) > 0
    counts, totals = np.asarray(hits)[present], np.asarray(items)[present]
    if not (total := int(totals.sum())):
        return None
    count = int(counts.sum())
    low, high = (percent / 100 for percent in interval(count, total))
    if 1 < len(totals) < total:
        spread = bootstrap(lambda weights: weights @ counts / (weights @ totals), len(totals))
        if spread and spread.low is not None and spread.high is not None:
            low, high = min(low, spread.low), max(high, spread.high)
    return Estimate(count / total, low, high, total, count)


def mean(values: ArrayLike, patients: Patients = ()) -> Estimate | None:
    numbers = np.asarray(values, np.float64)
    return bootstrap(lambda weights: weights @ numbers / weights.sum(axis=1), len(numbers), patients)


def bootstrap(statistic: Statistic, items: int, patients: Patients = ()) -> Estimate | None:
    """The statistic and its percentile interval, drawing whole patients; None where the statistic is undefined."""
    if not items:
        return None
    units, rng = _units(patients, items), np.random.default_rng(0)
    size = int(units.max()) + 1
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(np.ones((1, items)))[0])
        if not np.isfinite(value):
            return None
        draws = (rng.multinomial(size, np.full(size, 1 / size), _ROUNDS) for _ in range(_BLOCKS))
        rounds = np.concatenate([statistic(drawn[:, units].astype(np.float64)) for drawn in draws])
    rounds = rounds[np.isfinite(rounds)]
    if size < 2 or not len(rounds):
        return Estimate(value, None, None, items)
    low, high = np.percentile(rounds, (2.5, 97.5)).tolist()
    return Estimate(value, min(low, value), max(high, value), items)


def _units(patients: Patients, items: int) -> NDArray[np.intp]:
    """The number of the unit that each item is drawn with: its patient, or itself alone."""
    numbers: dict[str | int, int] = {}
    units = [numbers.setdefault(patient or item, len(numbers)) for item, patient in enumerate(patients)]
    return np.array(units) if len(numbers) > 1 else np.arange(items)
