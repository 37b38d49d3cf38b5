"""A row a signed smear. Unless it is identified, it holds no name, number, date or typed text."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Min

from analysis.differential import LINES
from wbcportal.cohorts.selection import CHOICES, Filters, patients_cases
from wbcportal.cohorts.study_ids import in_random_order
from wbcportal.reports.cases import MEASURES
from wbcportal.reports.models import Case
from wbcportal.smears.models import Report

OLDEST_AGE = 89
BATCH = 500
COPIED = ("sex", "priority", "method", "model", "flag", "verdict", "conclusion")
_LEADING = {
    "study_id": "Random for each patient. It stays the same within a saved cohort, and is otherwise new each time",
    "year": "Of collection",
    "days_since_first_smear": "From the collection of the patient's first signed smear",
    "age": "Whole years at collection; 90+ above 89",
    "sex": "F, M or U (unknown)",
    "priority": "routine or stat",
    "method": ", ".join(CHOICES["method"]),
    "model": "The version of the weights",
    "flag": "The AML flag as it stood before signing",
    "verdict": "The pathologist's on that flag: confirm or overrule",
    "conclusion": f"As signed: {', '.join(CHOICES['conclusion'])}",
    "apl": "1 if the APL flag was raised and confirmed, else 0",
    "turnaround_minutes": "From registration to the first final signature",
}
_MEASURED = {
    "leukocytes": "Cells counted",
    "wbc": "From the analyser, ×10⁹/L",
    "corrected_wbc": "Without nucleated red cells, ×10⁹/L",
    "nrbc_per_100": "Nucleated red cells per 100 leukocytes",
} | {
    f"{line.key}_{measure}": f"{line.name}, {unit}" + (f"; also within {line.part_of}" if line.part_of else "")
    for line in LINES
    for measure, unit in {"count": "cells", "percent": "% of leukocytes", "absolute": "×10⁹/L"}.items()
}
IDENTIFYING = {
    "record_number": "As on the report",
    "family_name": "As on the report",
    "given_name": "As on the report",
    "birth_date": "Year, month, day",
    "accession": "As on the report",
    "collected_at": "In the laboratory's time",
    "signed_by": "The signer's name",
    "comment": "The signer's",
}
BLANK = "An empty cell means not measured, never zero."


def dictionary(*, identified: bool = False) -> dict[str, str]:
    """What each column holds, in their order."""
    return _LEADING | {name: _MEASURED[name] for name in MEASURES} | (IDENTIFYING if identified else {})


def rows(filters: Filters, *, identified: bool = False) -> Iterator[list[Any]]:
    """The measures are text, as CSV needs them. A smear that is retracted meanwhile is left out."""
    order, ids = in_random_order(patients_cases(filters), filters.get("cohort"))
    first = dict(patients_cases({}).values_list("patient").annotate(Min("day")).iterator())
    for start in range(0, len(order), BATCH):
        keys = dict(order[start : start + BATCH].tolist())
        fields = ("pk", "report", "day", "age", "apl", "minutes", "measures", *COPIED)
        batch = {row[0]: row[1:] for row in Case.objects.filter(pk__in=keys).values_list(*fields)}
        reports = Report.objects.in_bulk([row[0] for row in batch.values()]) if identified else {}
        for pk in filter(batch.__contains__, keys):
            patient, (report, day, age, apl, minutes, measures, *copied) = keys[pk], batch[pk]
            pooled = age if age is None or age <= OLDEST_AGE else f"{OLDEST_AGE + 1}+"
            leading = [ids[patient], day.year, (day - first.get(patient, day)).days, pooled, *copied]
            rest = _identifiers(reports[report].content) if identified else ()
            yield [*leading, int(apl), round(minutes), *measures.split(","), *rest]


def _identifiers(content: dict[str, Any]) -> list[str]:
    patient, order = content["patient"], content["order"]
    collected = datetime.fromisoformat(order["collected_at"]).astimezone(ZoneInfo(content["laboratory"]["time_zone"]))
    return [
        *(patient[name] or "" for name in ("mrn", "family_name", "given_name", "birth_date")),
        *(order["accession"], f"{collected:%Y-%m-%d %H:%M}", content["signature"]["name"], content["comment"]),
    ]
