"""The admin's dashboard. Its filters are in the address, and what it saves or starts comes by POST to the same."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act
from wbcportal.cohorts import charts, exports, saving
from wbcportal.cohorts.models import Cohort
from wbcportal.cohorts.selection import in_words, select
from wbcportal.cohorts.statistics import describe, open_calls
from wbcportal.jobs.models import State
from wbcportal.jobs.sweeper import living_workers
from wbcportal.pages.access import faults_on, permitted
from wbcportal.pages.cohort_forms import ExportForm, FilterForm, ListForm, SaveForm
from wbcportal.quality.validation import site_alert
from wbcportal.smears.changes import Conflict

ACTIONS = {"paste": ListForm, "save": SaveForm, "export": ExportForm}


def cohorts(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.COHORTS), FilterForm(request.GET)
    actions = {name: kind(request.POST if name in request.POST else None) for name, kind in ACTIONS.items()}
    context: dict[str, Any] = {"form": form, "alert": site_alert(), "calls": open_calls(), **actions}
    if form.is_valid():
        filters = form.chosen
        against = filters.pop("against", None)
        for name, action in actions.items():
            if action.is_valid():
                with faults_on(action):
                    return _act(request, name, action.cleaned_data, filters, user)
        with faults_on(form):
            context |= _figures([filters, {"cohort": against}] if against else [filters], user)
    return render(request, "cohorts/statistics.html", context)


def _figures(selections: list[dict[str, Any]], user: User) -> dict[str, Any]:
    found = [describe(select(filters, by=user)) | {"words": in_words(filters)} for filters in selections]
    drawn = any(cohort["smears"] for cohort in found) and {
        "workload": charts.workload(found),
        "turnaround": charts.spreads(found, "turnaround", "Minutes"),
        "classes": charts.spreads(found, "classes", "% of leukocytes"),
    }
    saved = Cohort.objects.filter(pk=selections[0].get("cohort", 0)).first()
    return {"cohort": found[0], "cohorts": found, "charts": drawn, "saved": saved, "query": urlencode(selections[0])}


def _act(request: HttpRequest, action: str, typed: dict[str, Any], filters: dict[str, Any], user: User) -> HttpResponse:
    if action == "export":
        exports.start(**typed, filters=filters, by=user)
        return redirect("exports")
    if action == "save":
        filters = {"cohort": saving.save_cohort(typed["name"], filters, by=user).pk}
    else:
        stored, unknown = saving.store_list(saving.entries_in(typed["record_numbers"]), by=user)
        filters = filters | {"list": stored.pk}
        if unknown:
            some = ", ".join(entry[:64] for entry in unknown[:20]) + ", …" * (len(unknown) > 20)
            messages.warning(request, f"Left out, as nobody's record number ({len(unknown)}): {some}")
    return redirect(f"{reverse('cohorts')}?{urlencode(filters)}")


def delete(request: HttpRequest, cohort_id: int) -> HttpResponse:
    user = permitted(request, Act.COHORTS)
    if request.method == "POST":
        try:
            saving.delete_cohort(get_object_or_404(Cohort, pk=cohort_id), by=user)
        except Conflict as refusal:
            messages.warning(request, str(refusal))
    return redirect("cohorts")


def own_exports(request: HttpRequest) -> HttpResponse:
    listed = list(exports.own_exports(permitted(request, Act.COHORTS)))
    busy = any(export.state in (State.WAITING, State.RUNNING) for export in listed)  # type: ignore[attr-defined]
    context = {"exports": listed, "busy": busy, "stalled": busy and not living_workers().exists()}
    live = "HX-Request" in request.headers
    return render(request, "cohorts/export_list.html" if live else "cohorts/exports.html", context)
