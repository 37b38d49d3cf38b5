"""The admin's dashboard. It shows true counts, so it is for admins alone."""

from collections import Counter
from datetime import date, timedelta
from typing import Any

import numpy as np
from django.db.models import Count, Min, QuerySet

from wbcportal.reports.cases import MAIN_LINES, unpack_shares
from wbcportal.reports.conclusions import NAMES
from wbcportal.reports.models import OUTCOMES, Case
from wbcportal.smears.models import Call, Ground, Priority, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS

ROW = {"patient": "i8", "priority": "U8", "minutes": "f8", "shares": f"V{8 * len(MAIN_LINES)}"}
PERCENTILES = {"low": 10, "lower": 25, "median": 50, "upper": 75, "high": 90}


def describe(cases: QuerySet[Case]) -> dict[str, Any]:
    # Straight into an array: a hundred thousand tuples would keep Python's garbage collector busy.
    rows = np.fromiter(cases.values_list(*ROW).iterator(), list(ROW.items()))
    stat, minutes, shares = (
        rows["priority"] == Priority.STAT,
        rows["minutes"],
        unpack_shares([rows["shares"].tobytes()]),
    )
    days = dict(cases.values_list("day").annotate(smears=Count("*")))
    outcomes = list(cases.values(*OUTCOMES).annotate(smears=Count("*")))

    def count(**equal: Any) -> int:
        return sum(row["smears"] for row in outcomes if all(row[name] == value for name, value in equal.items()))

    def analysed(**equal: Any) -> int:
        """The machine cannot miss what a manual count found in a smear that it never saw."""
        return count(**equal) - count(**equal, machine_flag="")

    def blast_flag(flag: Ground) -> dict[str, Any]:
        missed = analysed(flag=flag) - count(flag=flag, machine_flag=Ground.BLASTS_SEEN)
        return {"name": flag.label, **{str(v): count(flag=flag, verdict=v) for v in Verdict}, "missed": missed}

    apl = {str(verdict): count(apl_verdict=verdict) for verdict in Verdict}
    missed_apl = sum(analysed(apl_verdict=verdict, machine_apl=False) for verdict in Verdict)
    return {
        "smears": len(rows),
        "patients": len(np.unique(rows["patient"])),
        "workload": [{"day": day, "smears": days[day]} for day in sorted(days)],
        "conclusions": [
            {"code": code, "name": name, "count": count(conclusion=code)}
            for code, name in NAMES.items()
            if count(conclusion=code)
        ],
        "flags": [*map(blast_flag, BLAST_GROUNDS), {"name": Ground.APL.label, **apl, "missed": missed_apl}],
        "turnaround": [
            _spread(Priority.ROUTINE.label, minutes[~stat]),
            _spread(Priority.STAT.label, minutes[stat]),
        ],
        "classes": [_spread(line.name, own[~np.isnan(own)]) for line, own in zip(MAIN_LINES, shares.T, strict=True)],
    }


def open_calls() -> dict[str, Any]:
    """Of the whole laboratory, since most belong to smears that are not signed yet."""
    return Call.objects.open().aggregate(calls=Count("pk"), oldest=Min("opened_at"))


def by_period(workloads: list[list[dict[str, Any]]]) -> tuple[str, list[Counter[date]]]:
    """Days gathered so that a chart has a readable number of them: the period's name, and each one's first day."""
    days = [row["day"] for workload in workloads for row in workload]
    span = (max(days) - min(days)).days if days else 0
    period = "day" if span <= 62 else "week" if span <= 366 else "month" if span <= 3660 else "year"
    gathered = [Counter[date]() for _ in workloads]
    for workload, totals in zip(workloads, gathered, strict=True):
        for row in workload:
            totals[start_of(period, row["day"])] += row["smears"]
    return period, gathered


def start_of(period: str, day: date) -> date:
    if period in ("day", "week"):
        return day - timedelta(day.weekday()) if period == "week" else day
    return date(day.year, day.month if period == "month" else 1, 1)


def _spread(name: str, values: np.ndarray) -> dict[str, Any]:
    size = len(values)
    found = np.percentile(np.sort(values), list(PERCENTILES.values())).tolist() if size else [None] * 5
    return {"name": name, "smears": size} | dict(zip(PERCENTILES, found, strict=True))
