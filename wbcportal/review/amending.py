"""Amendments. The smear is opened to pathologists again, while its signed report stands. `signing.sign` ends one."""

import json
from typing import Any

from django.db.models import F

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.trail import given_reason
from wbcportal.smears import calls
from wbcportal.smears.changes import Conflict, changing
from wbcportal.smears.models import DETAILS, Amendment, Cell, Ending, Smear, Status
from wbcportal.smears.registration import age_at

# All that a person can change without another analysis.
ORDER = (*DETAILS, "age", "priority", "wbc", "wbc_corrected", "layout", "method", "microscope_id")
ABSENT_CELL = {"label": "", "labelled_by": "", "marks": "", "added": False, "held": False, "superseded": True}
ABSENT_OBSERVATION = {"value": None}


def begin(smear: Smear, reason: str, *, by: User) -> Smear:
    require(by, Act.AMEND)
    reason = given_reason(reason)
    with changing(smear.pk) as smear:
        if amendment := smear.amendments.under_way():
            if (amendment.by, amendment.reason) == (by.username, reason):
                return smear
            raise Conflict(f"{amendment.by} has already begun an amendment.")
        if smear.status != Status.SIGNED:
            raise Conflict(f"Only a signed report can be amended, and this smear is {smear.status}.")
        smear.amendments.create(reason=reason, by=by.username, before=json.dumps(_state(smear), default=str))
        smear.age = age_at(smear.patient, smear.collected_at)  # the date of birth may have been corrected since
        _record(smear, "amendment.begun", "Began an amendment", Status.AMENDING, reason, by)
    return smear


def abandon(smear: Smear, reason: str, *, by: User) -> Smear:
    """Put everything back as it was signed. Flags that the amendment raised stay in the audit trail alone."""
    require(by, Act.AMEND)
    with changing(smear.pk) as smear:
        if not (amendment := smear.amendments.under_way()):
            raise Conflict("This smear is not being amended.")
        _record(smear, "amendment.abandoned", "Abandoned the amendment", Status.SIGNED, given_reason(reason), by)
        _restore(smear, amendment, by)
        end(smear, Ending.ABANDONED)
        its_own = smear.calls.filter(opened_at__gte=amendment.begun_at)
        calls.correct(smear, its_own, "The amendment was abandoned.", by=by)
    return smear


def end(smear: Smear, ending: Ending) -> None:
    smear.amendments.filter(ending="").update(ending=ending)


def _state(smear: Smear) -> dict[str, Any]:
    return {
        "order": {name: getattr(smear, name) for name in ORDER},
        "cells": {row.pop("pk"): row for row in smear.cells.values("pk", *ABSENT_CELL)},
        "observations": {row.name: {"value": row.value, "by": row.by} for row in smear.observations.all()},
    }


def _restore(smear: Smear, amendment: Amendment, by: User) -> None:
    """Versions move on and not back, so that an edit which is still on its way is refused."""
    before, now = json.loads(amendment.before), _state(smear)
    for name, value in before["order"].items():
        setattr(smear, name, Smear._meta.get_field(name).to_python(value))  # type: ignore[union-attr]
    for pk, cell in now["cells"].items():
        if (signed := before["cells"].get(str(pk), ABSENT_CELL)) != cell:
            Cell.objects.filter(pk=pk).update(**signed, version=F("version") + 1, changed_by=by.username)
    for name, observation in now["observations"].items():
        if (signed := before["observations"].get(name, ABSENT_OBSERVATION)) != observation:
            smear.observations.filter(name=name).update(**signed, version=F("version") + 1)


def _record(smear: Smear, action: str, summary: str, status: Status, reason: str, by: User) -> None:
    before, after = {"status": smear.status}, {"status": status}
    trail.record(by, action, summary, smear=smear.pk, before=before, after=after, reason=reason)
