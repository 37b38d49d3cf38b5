"""The reports that are on their way to the LIS."""

from wbcportal.reports.models import Delivery, Progress
from wbcportal.smears.models import Report


def post(report: Report) -> None:
    if not report.content["synthetic"]:
        Delivery.objects.create(report=report, state=Progress.UNSENT)
