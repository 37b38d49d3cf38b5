"""The summary table, for publication. Counts of 1 to 10 patients are hidden, and cannot be worked out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from django.db.models import QuerySet

from wbcportal.cohorts.selection import CHOICES, band_of
from wbcportal.reports.cases import MAIN_LINES, unpack_shares
from wbcportal.reports.models import Case

FEW = 10
HIDDEN = "hidden"
HEADER = ["group", "category", "patients", "median", "lower_quartile", "upper_quartile"]


def hidden(counts: Mapping[str, int]) -> set[str]:
    """Which of the counts that make up a published total to hide.

    The largest goes with the small ones, so that their sum is not known. All go unless it would still be the largest
    were each small one 10. That test uses only what is published, so its outcome gives nothing away.
    """
    if not (small := {name for name, count in counts.items() if 0 < count <= FEW}):
        return set()
    withheld = small | {max(counts, key=counts.__getitem__)}
    shown = [count for name, count in counts.items() if name not in withheld]
    least = sum(counts[name] for name in withheld) - FEW * len(small)
    return withheld if least > max([FEW, *shown]) else set(counts)


def summary_rows(cases: QuerySet[Case]) -> Iterator[Sequence[object]]:
    """Each patient counts once, by their latest smear, so that every group adds up to the same total."""
    fields = ("patient", "sex", "age", "conclusion", "apl", "method", "shares")
    rows = list({row.patient: row for row in cases.order_by("day", "pk").values_list(*fields, named=True)}.values())
    yield ["All", "Patients, each by their latest smear", HIDDEN if 0 < len(rows) <= FEW else len(rows)]
    groups = {
        "Sex": (CHOICES["sex"], [row.sex for row in rows]),
        "Age in years": (CHOICES["age"], [band_of(row.age) for row in rows]),
        "Conclusion": (CHOICES["conclusion"], [row.conclusion for row in rows]),
        "APL flag confirmed": ({"True": "Yes", "False": "No"}, [str(row.apl) for row in rows]),
        "Method": (CHOICES["method"], [row.method for row in rows]),
    }
    for group, (names, values) in groups.items():
        found = Counter(values)
        withheld = hidden({code: found[code] for code in names})
        # "1–17" with its en dash stays text, where a spreadsheet would take "1-17" for a date.
        yield from ([group, name, HIDDEN if code in withheld else found[code]] for code, name in names.items())
    for line, shares in zip(MAIN_LINES, unpack_shares([row.shares for row in rows]).T, strict=True):
        known = shares[~np.isnan(shares)]  # their number is not given: less the total, it could be a small count
        quartiles = np.percentile(known, [50, 25, 75]).round(1).tolist() if len(known) > FEW else [HIDDEN] * 3
        yield ["% of leukocytes", line.name, "", *quartiles]
