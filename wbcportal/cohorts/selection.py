"""Which reports a cohort holds."""

from datetime import date

from django.db.models import Exists, OuterRef, QuerySet

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.smears.models import Report, Status


def standing_reports() -> QuerySet[Report]:
    """The latest version for each signed smear."""
    later = Report.objects.filter(smear=OuterRef("smear"), version__gt=OuterRef("version"))
    return Report.objects.filter(~Exists(later), smear__status=Status.SIGNED)


def select(*, since: date | None = None, until: date | None = None, by: User) -> QuerySet[Report]:
    """By the day of collection in the laboratory's zone, both ends included."""
    require(by, Act.COHORTS)
    bounds = {"collected_at__date__gte": since, "collected_at__date__lte": until}
    return standing_reports().filter(**{lookup: day for lookup, day in bounds.items() if day})
