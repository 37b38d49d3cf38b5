"""The admin's pages."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from wbcportal.accounts.permissions import Act
from wbcportal.audit.models import Event
from wbcportal.cohorts.selection import select
from wbcportal.cohorts.statistics import describe
from wbcportal.lab.actions import add_microscope, change_site, retire_microscope
from wbcportal.lab.models import Microscope, Site
from wbcportal.pages.access import permitted
from wbcportal.pages.forms import AuditFilter, MicroscopeForm, PeriodForm, SiteForm


def cohorts(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.COHORTS), PeriodForm(request.GET)
    if not form.is_valid():
        return render(request, "cohorts.html", {"form": form})
    period = {name: day for name, day in form.cleaned_data.items() if day}
    context = {"form": form, "cohort": describe(select(**period, by=user)), "period": urlencode(period)}
    return render(request, "cohorts.html", context)


def audit(request: HttpRequest) -> HttpResponse:
    permitted(request, Act.AUDIT)
    form, events = AuditFilter(request.GET), Event.objects.order_by("-pk")
    if not form.is_valid():
        events = events.none()
    else:
        wanted = {"actor__iexact": form.cleaned_data["actor"], "smear": form.cleaned_data["smear"]}
        events = events.filter(**{lookup: value for lookup, value in wanted.items() if value})
        if not form.cleaned_data["uploads"]:
            events = events.exclude(action="image.stored")
    return render(
        request, "audit.html", {"form": form, "page": Paginator(events, 100).get_page(request.GET.get("page"))}
    )


def site(request: HttpRequest) -> HttpResponse:
    user = permitted(request, Act.SETTINGS)
    form = SiteForm(request.POST or None, instance=Site.current())
    if form.is_valid():
        change_site(form.cleaned_data, by=user)
        messages.success(request, "The settings are saved.")
        return redirect("site")
    return render(request, "site.html", {"form": form})


def microscopes(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.SETTINGS), MicroscopeForm(request.POST or None)
    if form.is_valid():
        add_microscope(**form.cleaned_data, by=user)
        return redirect("microscopes")
    return render(request, "microscopes.html", {"form": form, "microscopes": Microscope.in_use()})


@require_POST
def retire(request: HttpRequest, microscope_id: int) -> HttpResponse:
    user = permitted(request, Act.SETTINGS)
    retire_microscope(get_object_or_404(Microscope, pk=microscope_id), by=user)
    return redirect("microscopes")
