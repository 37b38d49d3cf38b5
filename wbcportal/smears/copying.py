"""Giving a new smear all that was found on another. The stored files are shared, since none is ever deleted."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet

from wbcportal.jobs.models import Job, State
from wbcportal.smears.changes import request_analysis
from wbcportal.smears.models import Cell, Embedding, Fingerprint, Image, Prediction, Smear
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
    images = _copy_with_cells(old, new, old.images.all(), originals, runs, sheets)
    _copy(old.observations.exclude(name__startswith=COMMENT), smear=smear)
    new.referred = bool(_copy(old.raised.all(), smear=smear, amendment={}))

    finished = Job.objects.filter(subject=old.pk, lane=0, state=State.DONE, kind__in=[ANALYSIS_JOB, OPINION_JOB])
    _copy(finished, subject=smear)
    unexamined = new.images.filter(exclusion="", failed=False, analysed=False).exists()
    if images and (unexamined or not finished.filter(kind=ANALYSIS_JOB).exists()):
        hold_suspects(new)
        request_analysis(new)


def copy_images(old: Smear, new: Smear, chosen: QuerySet[Image]) -> None:
    """Some of a smear's images, with their cells and labels, to be examined again at the scale of `new`."""
    smear, cells = {old.pk: new.pk}, old.cells.filter(image__in=chosen)
    files = old.originals.filter(pk__in=chosen.values("original"))
    _copy(files.exclude(sha256__in=new.originals.values("sha256")), smear=smear)
    by_hash = dict(new.originals.values_list("sha256", "pk"))
    originals = {pk: by_hash[sha256] for pk, sha256 in files.values_list("pk", "sha256")}
    used = Q(pk__in=cells.values("predictions__run")) | Q(pk__in=chosen.values("second_run"))
    runs = _copy(old.runs.filter(used), smear=smear)
    sheets = _copy(old.sheets.filter(pk__in=cells.values("sheet")), smear=smear)
    images = _copy_with_cells(old, new, chosen, originals, runs, sheets).values()
    new.images.filter(pk__in=images).update(analysed=False, failed=False, claim=None, strikes=0)


def _copy_with_cells(old: Smear, new: Smear, chosen: QuerySet[Image], originals: Ids, runs: Ids, sheets: Ids) -> Ids:
    smear, its_cells = {old.pk: new.pk}, old.cells.filter(image__in=chosen)
    images = _copy(chosen, smear=smear, original=originals, second_run=runs)
    # A cell points at its predictions and at other cells, so it gets those links afterwards.
    cells = _copy(its_cells, smear=smear, image=images, sheet=sheets, prediction={}, opinion={}, repeats={})
    predictions = _copy(Prediction.objects.filter(cell__in=its_cells), run=runs, cell=cells)
    _copy(Embedding.objects.filter(prediction__cell__in=its_cells), prediction=predictions)
    _copy(Fingerprint.objects.filter(cell__in=its_cells), cell=cells)
    copies = new.cells.filter(image__in=images.values()).in_bulk()
    links = ["prediction", "opinion", "repeats"]
    for pk, first, second, kept in its_cells.values_list("pk", *links):
        copy = copies[cells[pk]]
        copy.prediction_id, copy.opinion_id = predictions.get(first), predictions.get(second)
        copy.repeats_id = cells.get(kept)
    # An upsert, which is several times as fast as bulk_update.
    Cell.objects.bulk_create(copies.values(), BATCH, update_conflicts=True, unique_fields=["id"], update_fields=links)
    return images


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
