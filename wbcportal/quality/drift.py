"""Agreement month by month, and when it has drifted."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
from django.db.models import Count, F, QuerySet, Sum

from wbcportal.reports.models import Case

FEWEST = 10  # smears, in the month and before it
LEAST_FALL = 0.02
ERRORS = 3  # standard errors: by chance, about one month in 700


@dataclass(frozen=True)
class Month:
    start: date
    smears: int
    agreement: float  # the mean, over its smears, of the share of cells that kept the machine's class
    error: float  # its standard error
    baseline: float | None  # the agreement of all earlier months that had not drifted
    judged: bool  # it and the earlier months have enough smears
    drifted: bool


def months(cases: QuerySet[Case]) -> list[Month]:
    sums: dict[date, np.ndarray] = defaultdict(lambda: np.zeros(3))
    days = cases.exclude(agreement=None).values_list("day")
    for day, *own in days.annotate(n=Count("*"), total=Sum("agreement"), squares=Sum(F("agreement") * F("agreement"))):
        sums[day.replace(day=1)] += own
    found, earlier = [], np.zeros(3)
    for start in sorted(sums):
        (mean, error), (baseline, baseline_error) = _mean(sums[start]), _mean(earlier)
        judged = bool(min(sums[start][0], earlier[0]) >= FEWEST)
        drifted = bool(judged and baseline - mean > max(LEAST_FALL, ERRORS * np.hypot(error, baseline_error)))
        found.append(Month(start, int(sums[start][0]), mean, error, baseline if earlier[0] else None, judged, drifted))
        if not drifted:  # or a lasting fall would become the new normal
            earlier = earlier + sums[start]
    return found


def alert(found: list[Month]) -> str:
    """A sentence, if the latest month with enough smears has drifted."""
    month = next((month for month in reversed(found) if month.smears >= FEWEST), None)
    if not month or not month.drifted:
        return ""
    fall = f"{month.agreement:.1%} in {month.start:%B %Y}, from {month.baseline:.1%}"
    return f"The machine's agreement with reviewers fell to {fall}. Check the stain, the camera and the focus."


def _mean(sums: np.ndarray) -> tuple[float, float]:
    n, total, squares = sums.tolist()
    variance = max(squares - total**2 / n, 0) / (n - 1) if n > 1 else 0
    return (total / n, (variance / n) ** 0.5) if n else (0, 0)
