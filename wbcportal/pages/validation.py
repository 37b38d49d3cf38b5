"""The laboratory's validation of the engine."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from wbcportal.accounts.permissions import Act
from wbcportal.lab.models import Site
from wbcportal.pages.access import faults_on, permitted
from wbcportal.pages.cohort_forms import CountsForm, ValidationForm
from wbcportal.quality import manual_counts, wording
from wbcportal.quality.validation import MANUAL, SIGNED, validate


def validation(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.COHORTS), ValidationForm({"method": Site.current().method} | request.GET.dict())
    counts = CountsForm(request.POST, request.FILES) if request.method == "POST" else CountsForm()
    if counts.is_valid():
        with faults_on(counts):
            stored = manual_counts.store(counts.cleaned_data["file"], by=user)
            messages.info(request, f"Stored the manual counts of {stored} smear{'s' * (stored != 1)}.")
            return redirect(f"{reverse('validation')}?{urlencode(request.GET.dict() | {'reference': MANUAL})}")
    context: dict[str, Any] = {"form": form, "counts": counts}
    if form.is_valid():
        filters = form.chosen
        context["query"] = urlencode(filters)
        context["found"] = found = validate(filters, filters.pop("reference", SIGNED), by=user)
        if found.compared:
            context |= {"facts": wording.facts(found), "caveat": wording.caveat(found)}
            context["sections"] = list(wording.sections(found))
    return render(request, "validation.html", context)
