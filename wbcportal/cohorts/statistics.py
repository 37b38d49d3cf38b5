"""The admin's dashboard. It shows true counts, so it is for admins alone."""

from collections import Counter
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.differential import LINES, Differential
from wbcportal.cohorts.selection import COUNTED, differential_of
from wbcportal.reports.conclusions import NAMES
from wbcportal.smears.models import Priority, Report, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS


def describe(reports: QuerySet[Report]) -> dict[str, Any]:
    rows: list[Any] = list(
        reports.values_list("patient", "conclusion", "flag", "verdict", "priority", "turnaround", *COUNTED, named=True)
    )
    conclusions, verdicts = Counter(row.conclusion for row in rows), Counter((row.flag, row.verdict) for row in rows)
    return {
        "smears": len(rows),
        "patients": len({row.patient for row in rows}),
        "conclusions": [
            {"code": code, "name": name, "count": conclusions[code]}
            for code, name in NAMES.items()
            if conclusions[code]
        ],
        "flags": [
            {"name": flag.label} | {str(verdict): verdicts[flag, verdict] for verdict in Verdict}
            for flag in BLAST_GROUNDS
        ],
        "turnaround": [
            _spread(priority.label, [row.turnaround.total_seconds() / 60 for row in rows if row.priority == priority])
            for priority in Priority
        ],
        "classes": _classes([differential_of(row) for row in rows]),
    }


def _classes(smears: list[Differential]) -> list[dict[str, Any]]:
    """The spread of each line's percentage, over the smears that have one."""
    return [
        _spread(line.name, [share for smear in smears if (share := smear.reported_percent(line.labels)) is not None])
        for line in LINES
        if line.always
    ]


def _spread(name: str, values: Any) -> dict[str, Any]:
    low, median, high = np.percentile(values, [10, 50, 90]).tolist() if len(values) else [None] * 3
    return {"name": name, "smears": len(values), "low": low, "median": median, "high": high}
