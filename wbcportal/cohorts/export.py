"""The de-identified export: a row a signed smear, and no text that a person typed."""

import csv
import io
import secrets
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django.db.models import Min, QuerySet
from django.utils import timezone

from analysis.differential import LINES, Differential
from analysis.labels import Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.cohorts.selection import COUNTED, differential_of, standing_reports
from wbcportal.lab.models import Site
from wbcportal.smears.models import Report

OLDEST_AGE = 89
COPIED = ("sex", "priority", "method", "model", "flag", "verdict", "conclusion")
COLUMNS = [
    "study_id",
    "year",
    "days_since_first_smear",
    "age",
    *COPIED,
    "apl",
    "turnaround_minutes",
    "leukocytes",
    "wbc",
    "corrected_wbc",
    "nrbc_per_100",
    *(f"{line.key}_{measure}" for line in LINES for measure in ("count", "percent", "absolute")),
]


def export_csv(reports: QuerySet[Report], filters: Mapping[str, Any], *, by: User) -> Iterator[str]:
    """Audits the export at once, and returns its text to be streamed."""
    require(by, Act.COHORTS)
    trail.record(by, "cohort.exported", "Exported a de-identified cohort", after={"smears": reports.count(), **filters})
    return _text(reports)


def _text(reports: QuerySet[Report]) -> Iterator[str]:
    buffer = io.StringIO("\ufeff")  # without the mark, Excel does not read the file as UTF-8
    buffer.seek(1)
    writer = csv.writer(buffer)
    writer.writerow(COLUMNS)
    for row in _rows(reports):
        writer.writerow(round(value, 4) if isinstance(value, float) else value for value in row)
        if buffer.tell() > 1 << 16:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def _rows(reports: QuerySet[Report]) -> Iterator[list[Any]]:
    zone = Site.current().zone
    fields = ("patient", "collected_at", "age", *COPIED, "apl", "turnaround", *COUNTED)
    rows: list[Any] = list(reports.values_list(*fields, named=True))
    first = dict(standing_reports().values_list("patient").annotate(Min("collected_at")))
    # The letter stops a spreadsheet from reading an id such as 12e345 as a number.
    study_ids = {row.patient: f"S{secrets.token_hex(8)}" for row in rows}
    # In the order of the random ids, since the order of registration would give identities away.
    for row in sorted(rows, key=lambda row: (study_ids[row.patient], row.collected_at)):
        day = timezone.localdate(row.collected_at, zone)
        counted = differential_of(row)
        yield [
            study_ids[row.patient],
            day.year,
            (day - timezone.localdate(first[row.patient], zone)).days,
            row.age if row.age is None or row.age <= OLDEST_AGE else f"{OLDEST_AGE + 1}+",
            *(getattr(row, name) for name in COPIED),
            int(row.apl),
            round(row.turnaround.total_seconds() / 60),
            counted.leukocytes,
            counted.wbc,
            counted.corrected_wbc,
            counted.reported_percent({Label.NRBC}),
            *(value for line in LINES for value in _measures(counted, line.labels)),
        ]


def _measures(counted: Differential, labels: Collection[Label]) -> tuple[float | None, ...]:
    if counted.unseen(labels):
        return None, None, None
    return counted.count(labels), counted.reported_percent(labels), counted.absolute(labels)
