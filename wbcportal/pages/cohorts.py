"""The admin's statistics."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from wbcportal.accounts.permissions import Act
from wbcportal.cohorts.selection import select
from wbcportal.cohorts.statistics import describe
from wbcportal.pages.access import permitted
from wbcportal.pages.forms import PeriodForm


def cohorts(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.COHORTS), PeriodForm(request.GET)
    if not form.is_valid():
        return render(request, "cohorts.html", {"form": form})
    period = {name: day for name, day in form.cleaned_data.items() if day}
    context = {"form": form, "cohort": describe(select(**period, by=user)), "period": urlencode(period)}
    return render(request, "cohorts.html", context)
