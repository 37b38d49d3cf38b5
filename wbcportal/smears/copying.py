"""Giving a new smear all that was found on another. The stored files are shared, since none is ever deleted."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from wbcportal.jobs.models import Job, State
from wbcportal.smears.changes import request_analysis
from wbcportal.smears.models import Cell, Embedding, Prediction, Smear
from wbcportal.smears.observations import COMMENT
from wbcportal.smears.opinions import OPINION_JOB
from wbcportal.smears.readings import hold_suspects
from wbcportal.smears.refresh import ANALYSIS_JOB

Ids = dict[Any, Any]  # a copy's id, by that of its source
BATCH = 500


def copy_findings(old: Smear, new: Smear) -> None:
    """Images, cells, labels, counts, grades and flags. Not comments, which may speak of the other patient.

    Call this with both locked.
    """
    smear = {old.pk: new.pk}
    uploads = _copy(old.uploads.all(), smear=smear)
    _copy(old.receipts.all(), smear=smear, upload=uploads)
    originals, runs, sheets = (_copy(rows.all(), smear=smear) for rows in (old.originals, old.runs, old.sheets))
    images = _copy(old.images.all(), smear=smear, original=originals, second_run=runs)
    # A cell and its predictions point at each other, so it gets them afterwards.
    cells = _copy(old.cells.all(), smear=smear, image=images, sheet=sheets, prediction={}, opinion={})
    predictions = _copy(Prediction.objects.filter(cell__smear=old), run=runs, cell=cells)
    _copy(Embedding.objects.filter(prediction__cell__smear=old), prediction=predictions)
    copies = new.cells.in_bulk()
    for pk, first, second in old.cells.values_list("pk", "prediction", "opinion"):
        copies[cells[pk]].prediction_id, copies[cells[pk]].opinion_id = predictions.get(first), predictions.get(second)
    # An upsert, which is several times as fast as bulk_update.
    Cell.objects.bulk_create(
        copies.values(), BATCH, update_conflicts=True, unique_fields=["id"], update_fields=["prediction", "opinion"]
    )
    _copy(old.observations.exclude(name__startswith=COMMENT), smear=smear)
    new.referred = bool(_copy(old.raised.all(), smear=smear, amendment={}))

    finished = Job.objects.filter(subject=old.pk, state=State.DONE, kind__in=[ANALYSIS_JOB, OPINION_JOB])
    _copy(finished, subject=smear)
    unexamined = new.images.filter(exclusion="", failed=False, analysed=False).exists()
    if images and (unexamined or not finished.filter(kind=ANALYSIS_JOB).exists()):
        hold_suspects(new)
        request_analysis(new)


def _copy(source: QuerySet[Any], **links: Mapping[Any, Any]) -> Ids:
    """Each of `links` names a field, and gives its new values by the old ones."""
    rows, meta = list(source.order_by("pk")), source.model._meta
    ids = [row.pk for row in rows]
    for row in rows:
        columns = {meta.get_field(name).attname: values for name, values in links.items()}
        linked = {column: values.get(getattr(row, column)) for column, values in columns.items()}
        row.pk = meta.pk.get_default() if meta.pk.has_default() else None
        for column, value in linked.items():
            setattr(row, column, value)
    source.model._default_manager.bulk_create(rows, BATCH)
    return dict(zip(ids, (row.pk for row in rows), strict=True))
