"""Reference intervals, by age at collection and sex. They apply to absolute counts, in ×10⁹/L."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import combinations
from math import inf
from typing import Any

from django.core.exceptions import ValidationError

from analysis.differential import LINES, References

RESULTS = {"wbc": "WBC"} | {line.key: line.name for line in LINES}
ADULT = 18 * 12


@dataclass(frozen=True)
class Interval:
    result: str  # one of RESULTS
    low: float
    high: float
    from_months: int
    until_months: int | None = None  # the first month of age to which it no longer applies
    sex: str = ""  # "F" or "M" goes before an interval for both

    def covers(self, months: int) -> bool:
        return self.from_months <= months < (self.until_months or inf)


_CHILDREN = {  # months: WBC, neutrophils, lymphocytes
    (0, 1): ((9, 30), (1, 20), (2, 11)),
    (1, 3): ((5, 19.5), (1, 9), (2.5, 16.5)),
    (3, 6): ((6, 17.5), (1, 8.5), (4, 13.5)),
    (6, 12): ((6, 17.5), (1.5, 8.5), (4, 10.5)),
    (12, 24): ((6, 17), (1.5, 8.5), (3, 9.5)),
    (24, 60): ((5.5, 15.5), (1.5, 8.5), (2, 8)),
    (60, ADULT): (None, (1.7, 7.5), (1.25, 7)),
}
_ADULTS = {
    "wbc": (4, 10),
    "neutrophils": (2, 7),
    "lymphocytes": (1, 3),
    "monocytes": (0.2, 1),
    "eosinophils": (0.02, 0.5),
    "basophils": (0.02, 0.1),
}


def defaults() -> list[dict[str, Any]]:
    children = [
        Interval(result, *bounds, *ages)
        for ages, row in _CHILDREN.items()
        for result, bounds in zip(("wbc", "neutrophils", "lymphocytes"), row, strict=True)
        if bounds
    ]
    return [vars(each) for each in children + [Interval(name, *bounds, ADULT) for name, bounds in _ADULTS.items()]]


def validate(rows: Iterable[dict[str, Any]]) -> None:
    """Each row has the fields of `Interval`, already of the right types."""
    intervals = [Interval(**row) for row in rows]
    for each in intervals:
        if each.result not in RESULTS or each.sex not in ("", "F", "M"):
            raise ValidationError(f"There is no result “{each.result}” for sex “{each.sex}”.")
        if not 0 <= each.low < each.high < inf:
            raise ValidationError(f"{RESULTS[each.result]}: the lower limit must be 0 or more, and under the upper.")
        if not 0 <= each.from_months < (inf if each.until_months is None else each.until_months):
            raise ValidationError(f"{RESULTS[each.result]}: the ages must run from the younger to the older.")
    for a, b in combinations(intervals, 2):
        if (a.result, a.sex) == (b.result, b.sex) and (a.covers(b.from_months) or b.covers(a.from_months)):
            raise ValidationError(f"{RESULTS[a.result]}: two intervals cover the same age and sex.")


def in_order(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    places = {result: place for place, result in enumerate(RESULTS)}
    return sorted(rows, key=lambda row: (places.get(row["result"], 0), row["from_months"], row.get("sex", "")))


def is_child(age: int | None) -> bool:
    """`age` is in years. A patient of unknown age is none."""
    return age is not None and 12 * age < ADULT


def months_between(born: date, day: date) -> int:
    return 12 * (day.year - born.year) + day.month - born.month - (day.day < born.day)


def references(rows: Iterable[dict[str, Any]], months: int, sex: str) -> References:
    """The limits that apply to one patient."""
    intervals = sorted((Interval(**row) for row in rows), key=lambda each: each.sex)
    fitting = [each for each in intervals if each.covers(months) and each.sex in ("", sex)]
    return {each.result: (each.low, each.high) for each in fitting}
