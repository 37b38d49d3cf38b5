"""Which reports a cohort holds."""

from collections import Counter
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from analysis.differential import Differential
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.smears.models import CONCLUSIVE, Report

COUNTED = ("counts", "unknown", "wbc", "wbc_corrected")


def standing_reports() -> QuerySet[Report]:
    """Each smear's latest version, unless that is preliminary or a retraction."""
    later = Report.objects.filter(smear=OuterRef("smear"), version__gt=OuterRef("version"))
    return Report.objects.filter(~Exists(later), status__in=CONCLUSIVE)


def select(*, since: date | None = None, until: date | None = None, by: User) -> QuerySet[Report]:
    """By the day of collection in the laboratory's zone, both ends included."""
    require(by, Act.COHORTS)
    bounds = {"collected_at__date__gte": since, "collected_at__date__lte": until}
    return standing_reports().filter(**{lookup: day for lookup, day in bounds.items() if day})


def differential_of(row: Any) -> Differential:
    """From a report's `COUNTED` columns. Their labels stay strings, which equal the enum's members."""
    return Differential(Counter(row.counts), row.wbc, row.wbc_corrected, frozenset(row.unknown))
