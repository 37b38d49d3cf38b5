"""A site model's life: it is asked for, a worker fits it, and a pathologist approves it or rolls it back."""

from contextlib import suppress

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import Http404
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.trail import given_reason
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.lab.actions import locked_site
from wbcportal.lab.models import SiteModel, Standing
from wbcportal.lab.site_models import applied, approved, shipped_network
from wbcportal.quality.models import FIT_JOB
from wbcportal.review.actions import reanalyse
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import OPEN, Smear

_AFTER_EVERY_SMEAR = -2


def site_models(*, by: User) -> QuerySet[SiteModel]:
    """The latest first, each with the state of its `job`."""
    require(by, Act.SITE_MODELS)
    job = Job.objects.filter(kind=FIT_JOB, subject=OuterRef("pk")).values("state")
    return SiteModel.objects.annotate(job=Subquery(job)).defer("file").order_by("-pk")


def ask_for_fit(*, by: User) -> SiteModel:
    """In place of any candidate that waits. A fit that is under way goes on, and a failed one starts again."""
    require(by, Act.SITE_MODELS)
    return _ask(by.username, "Asked for a site model to be fitted")


@transaction.atomic
def refit_if_outdated() -> None:
    """Once for each new network. The result waits for a pathologist like any other."""
    if (model := approved()) and model.network != shipped_network():
        locked_site()
        if not SiteModel.objects.filter(network=shipped_network(), pk__gt=model.pk).exists():
            _ask(trail.ANALYSIS, "Set the site model aside, as the network has changed, and began to fit another")


@transaction.atomic
def _ask(by: str, summary: str) -> SiteModel:
    locked_site()
    SiteModel.objects.filter(standing=Standing.WAITING).update(standing=Standing.DISCARDED)
    model, new = SiteModel.objects.get_or_create(
        standing=Standing.FITTING, defaults={"network": shipped_network(), "asked_by": by}
    )
    queue.enqueue(FIT_JOB, model.pk, priority=_AFTER_EVERY_SMEAR)
    if new:
        trail.record(by, "site_model.asked", summary, after={"network": model.network})
    return model


@transaction.atomic
def approve(pk: int, reason: str, *, by: User) -> None:
    """For every analysis from now on. Open smears keep their results until they are analysed again."""
    model, before = _decided(pk, Standing.WAITING, reason, by), _in_use()
    if model.network != shipped_network():
        raise Conflict("This candidate was fitted on another network than the one installed. Fit it again.")
    model.replaced = applied()
    SiteModel.objects.filter(standing=Standing.IN_USE).update(standing=Standing.REPLACED)
    model.standing = Standing.IN_USE
    model.save()
    trail.record(by, "site_model.approved", "Approved a site model", before=before, after=_in_use(), reason=reason)


@transaction.atomic
def reject(pk: int, reason: str, *, by: User) -> None:
    model = _decided(pk, Standing.WAITING, reason, by)
    model.standing = Standing.REJECTED
    model.save()
    trail.record(by, "site_model.rejected", f"Rejected the site model {model.version}", reason=reason)


def roll_back(pk: int, reason: str, *, by: User) -> int:
    """Back to what it replaced. Its open smears are analysed again, and this gives how many they are."""
    with transaction.atomic():
        model, before = _decided(pk, Standing.IN_USE, reason, by), _in_use()
        model.standing = Standing.ROLLED_BACK
        model.save()
        if (earlier := model.replaced) and earlier.network == shipped_network():
            earlier.standing = Standing.IN_USE
            earlier.save()
        summary = f"Rolled back the site model {model.version}"
        trail.record(by, "site_model.rolled_back", summary, before=before, after=_in_use(), reason=reason)
    again = 0
    # Afterwards and one at a time: to hold many smears' locks at once would invite a deadlock.
    for smear in Smear.objects.filter(status__in=OPEN, images__engine__endswith=model.version).distinct():
        with suppress(Conflict):  # it is being amended, or has just been signed
            reanalyse(smear, by=by)
            again += 1
    return again


def download(pk: int, *, by: User) -> SiteModel:
    if not (model := site_models(by=by).filter(pk=pk).exclude(version="").exclude(standing=Standing.REFUSED).first()):
        raise Http404("There is no such site model, or it was refused.")
    trail.record(by, "site_model.exported", f"Downloaded the site model {model.version}")
    return model


def _decided(pk: int, seen: Standing, reason: str, by: User) -> SiteModel:
    require(by, Act.APPROVE)
    locked_site()
    if not (model := SiteModel.objects.filter(pk=pk).first()):
        raise Http404("There is no such site model.")
    if model.standing != seen:
        raise Conflict(f"This site model is “{model.get_standing_display()}”, so nothing was changed.")
    model.decided_by, model.decided_at, model.reason = by.username, timezone.now(), given_reason(reason)
    return model


def _in_use() -> dict[str, str]:
    return {"model": model.version if (model := applied()) else shipped_network()}
