"""Reading a signed report."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from wbcportal.accounts.permissions import Act
from wbcportal.audit import trail
from wbcportal.pages.access import permitted
from wbcportal.reports.models import Delivery
from wbcportal.reports.pictures import LEGEND, pictures
from wbcportal.reports.wording import Wording
from wbcportal.smears.models import Smear


def report(request: HttpRequest, smear_id: int, version: int | None = None) -> HttpResponse:
    """By default the latest version. The report itself is drawn from its snapshot alone."""
    user, smear = permitted(request, Act.VIEW), get_object_or_404(Smear, pk=smear_id)
    versions = {each.version: each for each in smear.reports.order_by("version")}
    latest = max(versions, default=0)
    if not (shown := versions.get(latest if version is None else version)):
        raise Http404
    trail.record_view(user, smear.pk)
    wordings = {number: Wording(each.content) for number, each in versions.items()}
    context = {
        "smear": smear,
        "signed": shown,
        "report": wordings[shown.version],
        "versions": wordings,
        "successor": wordings[latest] if shown.version < latest else None,
        "pictures": pictures(shown.content),
        "legend": LEGEND,
        "delivery": Delivery.objects.filter(report=shown).first(),
    }
    return render(request, "smears/report.html", context)
