"""The admin's dashboard. It shows true counts, and never leaves the portal."""

from collections import Counter
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.differential import FEWEST_FOR_PERCENTAGES, LINES
from analysis.labels import LEUKOCYTES, Label
from wbcportal.reports.conclusions import NAMES
from wbcportal.smears.models import Priority, Report, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS


def describe(reports: QuerySet[Report]) -> dict[str, Any]:
    rows: list[Any] = list(
        reports.values_list("patient", "conclusion", "flag", "verdict", "priority", "turnaround", "counts", named=True)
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
        "classes": _classes([row.counts for row in rows]),
    }


def _classes(counts: list[dict[str, int]]) -> list[dict[str, Any]]:
    """The spread of each line's percentage, over the smears that have percentages."""
    cells = {label: np.array([smear.get(label, 0) for smear in counts]) for label in Label}
    leukocytes = np.sum([cells[label] for label in LEUKOCYTES], axis=0)
    full = leukocytes >= FEWEST_FOR_PERCENTAGES
    return [
        _spread(line.name, 100 * np.sum([cells[label] for label in line.labels], axis=0)[full] / leukocytes[full])
        for line in LINES
        if line.always
    ]


def _spread(name: str, values: Any) -> dict[str, Any]:
    low, median, high = np.percentile(values, [10, 50, 90]).tolist() if len(values) else [None] * 3
    return {"name": name, "smears": len(values), "low": low, "median": median, "high": high}
