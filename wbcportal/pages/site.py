"""The site's settings."""

from dataclasses import asdict

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.dateparse import parse_datetime
from django.views.decorators.http import require_POST

from analysis.flags import Rules
from wbcportal.accounts.permissions import Act
from wbcportal.lab.actions import add_microscope, propose_thresholds, retire_microscope
from wbcportal.lab.intervals import in_order
from wbcportal.lab.models import Microscope, Site
from wbcportal.lab.thresholds import THRESHOLDS
from wbcportal.pages.access import faults_on, permitted
from wbcportal.pages.settings_forms import IntervalsForm, MicroscopeForm, PhrasesForm, SiteForm, ThresholdsForm
from wbcportal.smears.reassessing import change_settings, decide_thresholds


def laboratory(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.SETTINGS), SiteForm(request.POST or None, instance=Site.current())
    if form.is_valid():
        change_settings(form.cleaned_data, by=user)
        return _saved(request)
    return render(request, "settings/laboratory.html", {"form": form})


def phrases(request: HttpRequest) -> HttpResponse:
    user = permitted(request, Act.SETTINGS)
    form = PhrasesForm(request.POST or None, initial={"phrases": "\n".join(Site.current().phrases)})
    if form.is_valid():
        with faults_on(form):
            change_settings(form.cleaned_data, by=user)
            return _saved(request)
    return render(request, "settings/phrases.html", {"form": form})


def intervals(request: HttpRequest) -> HttpResponse:
    user, faults = permitted(request, Act.SETTINGS), []
    forms = IntervalsForm(request.POST or None, initial=in_order(Site.current().intervals))
    if forms.is_valid():
        try:
            change_settings({"intervals": forms.rows()}, by=user)
            return _saved(request)
        except ValidationError as error:
            faults = error.messages
    elif forms.is_bound:
        faults = ["Some values could not be read: see below."]
    return render(request, "settings/intervals.html", {"forms": forms, "faults": faults})


def thresholds(request: HttpRequest) -> HttpResponse:
    user, site = permitted(request, Act.SETTINGS if request.method == "POST" else Act.THRESHOLDS), Site.current()
    in_force, defaults = asdict(site.rules), asdict(Rules())
    proposed = defaults | site.proposal["thresholds"] if site.proposal else in_force
    form = ThresholdsForm(request.POST or None, initial=proposed)
    if form.is_valid():
        with faults_on(form):
            values = {name: form.cleaned_data[name] for name in THRESHOLDS}
            propose_thresholds(values, form.cleaned_data["reason"], by=user)
            messages.success(request, "The change is proposed. It takes effect once a pathologist approves it.")
            return redirect("thresholds")
    rows = [
        {"rule": rule, "field": form[name], "default": defaults[name], "now": in_force[name], "next": proposed[name]}
        for name, rule in THRESHOLDS.items()
    ]
    proposal = site.proposal and site.proposal | {"at": parse_datetime(site.proposal["at"])}
    return render(request, "settings/thresholds.html", {"form": form, "rows": rows, "proposal": proposal})


@require_POST
def decide(request: HttpRequest) -> HttpResponse:
    user, approve = permitted(request, Act.THRESHOLDS), "approve" in request.POST
    try:
        decide_thresholds(request.POST.get("proposal", ""), approve=approve, by=user)
        messages.success(request, "The new thresholds are in force." if approve else "The thresholds stay as they are.")
    except ValidationError as error:
        messages.warning(request, error.messages[0])
    return redirect("thresholds")


def microscopes(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.SETTINGS), MicroscopeForm(request.POST or None)
    if form.is_valid():
        add_microscope(**form.cleaned_data, by=user)
        return redirect("microscopes")
    return render(request, "settings/microscopes.html", {"form": form, "microscopes": Microscope.in_use()})


@require_POST
def retire(request: HttpRequest, microscope_id: int) -> HttpResponse:
    user = permitted(request, Act.SETTINGS)
    retire_microscope(get_object_or_404(Microscope, pk=microscope_id), by=user)
    return redirect("microscopes")


def _saved(request: HttpRequest) -> HttpResponse:
    messages.success(request, "The settings are saved.")
    return redirect(request.path)
