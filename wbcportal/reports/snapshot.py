"""Freezing a smear into a report. Nothing that changes later can alter one."""

import hashlib
from typing import Any

from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.audit.trail import canonical
from wbcportal.lab.models import Site
from wbcportal.smears import opinions
from wbcportal.smears.models import Report, Smear
from wbcportal.smears.readings import live_cells, reviewed
from wbcportal.smears.uploads import files_left_out

FORMAT = 1
MEANING = "Reviewed and released"
NOTICE = "Produced with wbcportal, which is not a cleared medical device."


def freeze(smear: Smear, flags: dict[str, Any], comment: str, *, by: User) -> Report:
    site, patient, now = Site.current(), smear.patient, timezone.now()
    cells = live_cells(smear).order_by("pk")
    models = sorted(set(cells.filter(superseded=False).values_list("prediction__run__model", flat=True)))
    version = smear.reports.count() + 1
    content = {
        "format": FORMAT,
        "version": version,
        "status": "final",
        "synthetic": smear.synthetic,
        "notice": NOTICE,
        "laboratory": {"name": site.name, "address": site.address, "time_zone": site.time_zone},
        "patient": _values(patient, "mrn", "family_name", "given_name", "birth_date", "sex"),
        "order": _values(smear, "accession", "collected_at", "age", "requester", "priority"),
        "method": {"name": smear.method, "models": models, "scope": smear.scope},
        "differential": smear.differential,
        "flags": flags,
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
                "label": reviewed(cell.prediction.reading, cell.label, cell.held, cell.superseded).label,
                "predicted": cell.prediction.label,
                "counted": cell.prediction.counted,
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
        model=" ".join(models),
        flag=smear.aml,
        verdict=flags["verdict"] or "",
        conclusion=flags["conclusion"],
        apl=flags["apl"],
        counts=smear.differential["counts"],
        unknown=smear.differential["unknown"],
        **_values(smear, "age", "collected_at", "priority", "method", "wbc", "wbc_corrected"),
    )


def _values(row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
