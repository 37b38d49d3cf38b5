"""Asking for an export and fetching it. Each is audited."""

from collections.abc import Iterator
from typing import IO

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Case, OuterRef, QuerySet, Subquery, Value, When
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.spreadsheets import csv_text
from wbcportal.cohorts import files, summary, table
from wbcportal.cohorts.image_set import with_cells
from wbcportal.cohorts.models import EXPORT_JOB, KEPT, Export, Kind
from wbcportal.cohorts.selection import Filters, in_words, select, stored_form
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State
from wbcportal.smears.changes import Conflict

MOST_SMEARS = {Kind.IMAGES: 2000, Kind.XLSX: 1_000_000}  # a sheet has 1,048,576 rows
AFTER_ALL_ELSE = -9


def stream_table(filters: Filters, *, by: User) -> Iterator[str]:
    """The de-identified CSV. It is audited at once, before any of it is read."""
    _record("Exported a de-identified cohort", select(filters, by=by).count(), filters, by)
    return files.as_csv(table.rows(filters))


def stream_summary(filters: Filters, *, by: User) -> Iterator[str]:
    cases = select(filters, by=by)
    _record("Exported a summary table", cases.count(), filters, by)
    return csv_text(summary.HEADER, ([*row, "", "", ""][: len(summary.HEADER)] for row in summary.summary_rows(cases)))


@transaction.atomic
def start(kind: str, filters: Filters, *, identified: bool = False, reason: str = "", by: User) -> Export:
    """Have a worker make the file."""
    cases, reason = select(filters, by=by), reason.strip()
    if identified and kind == Kind.IMAGES:
        raise ValidationError({"identified": "Cell images are only exported de-identified."})
    if identified and not reason:
        raise ValidationError({"reason": "Say why this export has to name the patients."})
    total = (with_cells(filters) if kind == Kind.IMAGES else cases).count()
    if not total:
        raise ValidationError({"kind": "No smear in this cohort has anything to export in this form."})
    if total > (most := MOST_SMEARS.get(Kind(kind), total)):
        raise ValidationError({"kind": f"This export takes up to {most:,} smears, not {total:,}. Narrow the cohort."})
    export = Export(kind=kind, filters=stored_form(filters), reason=reason * identified, user=by.username, total=total)
    export.save()
    queue.enqueue(EXPORT_JOB, export.pk, priority=AFTER_ALL_ELSE)
    what = f"{'an identified' if identified else 'a de-identified'} cohort ({export.get_kind_display()})"
    _record(f"Exported {what}", total, filters, by, reason)
    return export


def own_exports(user: User) -> QuerySet[Export]:
    """Newest first, each with its job's `state`."""
    require(user, Act.COHORTS)
    state = Subquery(Job.objects.filter(kind=EXPORT_JOB, subject=OuterRef("pk")).values("state"))
    recent = Export.objects.filter(user=user.username, asked_at__gt=timezone.now() - KEPT)
    return recent.annotate(state=Case(When(file="", then=state), default=Value(State.DONE))).order_by("-pk")


def fetch(export: Export, *, by: User) -> IO[bytes]:
    """For one of `own_exports`."""
    if not export.file:
        raise Conflict("This export is not finished.")
    trail.record(by, "cohort.downloaded", f"Downloaded {export.file_name}", reason=export.reason)
    return export.file.open()


def _record(summary: str, smears: int, filters: Filters, by: User, reason: str = "") -> None:
    trail.record(by, "cohort.exported", summary, after={"smears": smears, "filters": in_words(filters)}, reason=reason)
