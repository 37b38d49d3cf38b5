"""Freezing a smear into a report. Nothing that changes later can alter one."""

import hashlib
from collections import Counter
from typing import Any

from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.audit.trail import canonical
from wbcportal.lab.models import Site
from wbcportal.smears import opinions
from wbcportal.smears.models import DETAILS, Cell, Mark, Report, Smear
from wbcportal.smears.observations import Observed
from wbcportal.smears.readings import live_cells, standing
from wbcportal.smears.sheets import TILE_MICRONS
from wbcportal.smears.uploads import files_left_out

FORMAT = 2
MANUAL = "manual"  # the method of a differential that was counted by hand
MEANING = "Reviewed and released"
NOTICE = "Produced with wbcportal, which is not a cleared medical device."


def freeze(smear: Smear, flags: dict[str, Any], comment: str, *, by: User) -> Report:
    site, patient, now = Site.current(), smear.patient, timezone.now()
    cells = live_cells(smear).order_by("pk")
    models = sorted(set(cells.filter(superseded=False).values_list("prediction__run__model", flat=True)))
    observed, method = Observed.of(smear), smear.method
    if observed.tally:
        method, models = MANUAL, []
    marked = list(cells.exclude(marks="").select_related("prediction", "sheet"))
    marks = Counter(mark for cell in marked for mark in cell.marks.split())
    attributes = [[mark.label, marks[mark]] for mark in Mark if marks[mark] and mark is not Mark.PRINTED]
    version = smear.reports.count() + 1
    content = {
        "format": FORMAT,
        "version": version,
        "status": "final",
        "synthetic": smear.synthetic,
        "notice": NOTICE,
        "laboratory": {"name": site.name, "address": site.address, "time_zone": site.time_zone},
        "patient": _values(patient, "mrn", "family_name", "given_name", "birth_date", "birth_estimated", "sex"),
        "order": _values(smear, "accession", "collected_at", "age", "priority", *DETAILS),
        "method": {"name": method, "models": models, "scope": smear.scope},
        "differential": smear.differential,
        "flags": flags,
        "morphology": {"grades": observed.grades, "attributes": attributes},
        "pictures": [_picture(cell) for cell in marked if Mark.PRINTED in cell.marks.split()],
        "remarks": "\n".join(observed.comments),
        "comment": comment,
        "signature": {"user": by.username, "name": by.name, "roles": by.role_names, "at": now, "meaning": MEANING},
        "second_opinion": opinions.describe(smear),
        "files_left_out": files_left_out(smear),
        "images": [
            {"sha256": image.original.sha256, "page": image.page, "status": image.status}
            for image in smear.images.select_related("original").order_by("pk")
        ],
        "cells": [
            {
                "id": cell.pk,
                "label": standing(cell).label,
                "predicted": cell.prediction.label,
                "counted": standing(cell).counted,
                "added": cell.added,
                "marks": cell.marks.split(),
            }
            for cell in cells.select_related("prediction").defer("rings")
            if cell.prediction
        ],
    }
    snapshot = canonical(content)
    return smear.reports.create(
        version=version,
        snapshot=snapshot,
        sha256=hashlib.sha256(snapshot.encode()).hexdigest(),
        signed_by=by.username,
        signed_at=now,
        patient=patient,
        sex=patient.sex,
        turnaround=now - smear.created_at,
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
