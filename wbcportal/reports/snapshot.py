"""Freezing a smear into a report. Nothing that changes later can alter one."""

import hashlib
from collections import Counter
from copy import copy
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.audit.trail import canonical
from wbcportal.lab.models import Site
from wbcportal.smears import opinions
from wbcportal.smears.models import DETAILS, Cell, Kind, Mark, Report, Smear, Stage
from wbcportal.smears.observations import Observed
from wbcportal.smears.readings import live_cells, models_used, selected_images, standing
from wbcportal.smears.receipts import files_left_out
from wbcportal.smears.sheets import TILE_MICRONS

FORMAT = 2
MANUAL = "manual"  # the method of a differential that was counted by hand
MEANINGS = {
    Stage.PRELIMINARY: "Released as preliminary",
    Stage.FINAL: "Reviewed and released",
    Stage.AMENDED: "Amended and released",
    Stage.RETRACTED: "Retracted",
}
NOTICE = "Produced with wbcportal, which is not a cleared medical device."


def signature(by: User, meaning: str, at: datetime) -> dict[str, Any]:
    return {"user": by.username, "name": by.name, "roles": by.role_names, "at": at, "meaning": meaning}


def freeze(
    smear: Smear,
    stage: Stage,
    flags: dict[str, Any],
    comment: str,
    *,
    reason: str = "",
    second_signature: dict[str, Any] | None = None,
    by: User,
) -> Report:
    """The smear's next version. `by` releases it; `second_signature` is that of another person who signed it."""
    site, patient = Site.current(), smear.patient
    cells = live_cells(smear).order_by("pk")
    models, selected = models_used(smear), selected_images(smear)
    observed, method = Observed.of(smear), smear.method
    if observed.tally:
        method, models = MANUAL, []
    marked = list(cells.exclude(marks="").select_related("prediction", "sheet"))
    marks = Counter(mark for cell in marked for mark in cell.marks.split())
    attributes = [[mark.label, marks[mark]] for mark in Mark if marks[mark] and mark is not Mark.PRINTED]
    final = smear.reports.filter(status=Stage.FINAL).first()
    content = {
        "format": FORMAT,
        "reason": reason,
        "wrong_patient": False,
        "synthetic": smear.synthetic,
        "notice": NOTICE,
        "laboratory": {"name": site.name, "address": site.address, "time_zone": site.time_zone},
        "patient": _values(patient, "mrn", "family_name", "given_name", "birth_date", "birth_estimated", "sex"),
        "order": _values(smear, "accession", "collected_at", "age", "priority", "quality_control", *DETAILS),
        "method": {"name": method, "models": models, "scope": smear.scope},
        "differential": smear.differential,
        "flags": flags,
        "morphology": {"grades": observed.grades, "attributes": attributes},
        "pictures": [_picture(cell) for cell in marked if Mark.PRINTED in cell.marks.split()],
        "remarks": "\n".join(observed.comments),
        "comment": comment,
        "second_signature": second_signature,
        "calls": _calls(smear),
        "second_opinion": opinions.describe(smear),
        "files_left_out": files_left_out(smear),
        "images": [
            {"sha256": image.original.sha256, "page": image.page, "status": image.status, "selected": image.selected}
            | ({} if image.kind == Kind.PAGE else {"kind": image.kind, "outcome": image.outcome})
            for image in smear.images.select_related("original").order_by("pk")
        ],
        "cells": [
            {
                "id": cell.pk,
                "label": standing(cell).label,
                "predicted": cell.prediction.label,
                "counted": standing(cell, selected).counted,
                "found": not cell.superseded,  # by the analysis
                "possible_blast": cell.prediction.possible_blast,
                "added": cell.added,
                "marks": cell.marks.split(),
            }
            for cell in cells.select_related("prediction").defer("rings")
            if cell.prediction
        ],
    }
    report = Report(
        smear=smear,
        patient=patient,
        sex=patient.sex,
        turnaround=final.turnaround if final else timezone.now() - smear.created_at,
        method=method,
        model=" ".join(models),
        flag=smear.aml,
        verdict=flags["verdict"] or "",
        conclusion=flags["conclusion"],
        apl=flags["apl"],
        counts=smear.differential["counts"],
        unknown=smear.differential["unknown"],
        **_values(smear, "age", "collected_at", "priority", "wbc", "wbc_corrected"),
    )
    return _seal(report, stage, content, by)


def freeze_retraction(last: Report, reason: str, *, wrong_patient: bool, by: User) -> Report:
    """The version that withdraws the `last`. It names the patient as that did, so that it reaches the same record."""
    report = copy(last)
    report.pk = None
    said = {"reason": reason, "wrong_patient": wrong_patient, "second_signature": None, "calls": _calls(last.smear)}
    return _seal(report, Stage.RETRACTED, last.content | said, by)


def _seal(report: Report, stage: Stage, content: dict[str, Any], by: User) -> Report:
    report.version, report.status = report.smear.reports.count() + 1, stage
    report.signed_by, report.signed_at = by.username, timezone.now()
    signed = signature(by, MEANINGS[stage], report.signed_at)
    report.snapshot = canonical(content | {"version": report.version, "status": stage, "signature": signed})
    report.sha256 = hashlib.sha256(report.snapshot.encode()).hexdigest()
    report.save(force_insert=True)
    return report


def _calls(smear: Smear) -> list[dict[str, Any]]:
    attempts = smear.attempts.filter(Q(patient=smear.patient_id) | Q(patient__merged_into=smear.patient_id)).order_by(
        "at"
    )
    return [_values(each, "at", "caller", "recipient", "read_back", "reached", "about") for each in attempts]


def _picture(cell: Cell) -> dict[str, Any]:
    attributes = [Mark(mark).label for mark in cell.marks.split() if mark != Mark.PRINTED]
    place = {"file": cell.sheet.file.name, "slot": cell.slot, **_values(cell.sheet, "columns", "rows")}
    return {
        "id": cell.pk,
        "label": standing(cell).label.text,
        "attributes": attributes,
        "microns": TILE_MICRONS,
    } | place


def _values(row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
