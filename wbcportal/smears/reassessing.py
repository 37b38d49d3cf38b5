"""Changes of settings that open smears must follow. A job for each keeps a long worklist from holding anyone up."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.lab import actions
from wbcportal.smears.changes import reassess
from wbcportal.smears.models import OPEN, Smear

REASSESSMENT_JOB = "reassessment"
BEARING_ON_RESULTS = {"intervals", "bands_apart", "time_zone"}  # the zone sets the day of collection, and so the age


@transaction.atomic
def change_settings(values: Mapping[str, Any], *, by: User) -> None:
    if actions.change_site(values, by=by) & BEARING_ON_RESULTS:
        _reassess_open_smears()


@transaction.atomic
def decide_thresholds(proposal: str, *, approve: bool, reason: str = "", by: User) -> None:
    actions.decide_thresholds(proposal, approve=approve, reason=reason, by=by)
    if approve:
        _reassess_open_smears()


def _reassess_open_smears() -> None:
    queue.enqueue_all(REASSESSMENT_JOB, Smear.objects.filter(status__in=OPEN).values_list("pk", flat=True), priority=-1)


def run(job: Job) -> None:
    with queue.saving(job) as smear:
        reassess(smear)
