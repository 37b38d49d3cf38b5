"""The site model's page."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from wbcportal.accounts.permissions import Act
from wbcportal.jobs.sweeper import living_workers
from wbcportal.lab.models import Standing
from wbcportal.lab.site_models import applied, approved, shipped_network
from wbcportal.pages.access import permitted
from wbcportal.pages.fields import ReasonForm
from wbcportal.quality import comparison, site_models
from wbcportal.smears.changes import Conflict

LISTED = 30


def overview(request: HttpRequest, model_id: int | None = None) -> HttpResponse:
    """The model in use, and the evidence for one: by default the latest."""
    every = site_models.site_models(by=permitted(request, Act.SITE_MODELS))
    shown = every.first() if model_id is None else get_object_or_404(every, pk=model_id)
    context: dict[str, Any] = {"shown": shown, "stalled": not living_workers().exists()}
    if "HX-Request" in request.headers:
        if shown and shown.standing == Standing.FITTING:
            return render(request, "settings/fitting.html", context)
        return HttpResponse(headers={"HX-Refresh": "true"})
    context |= {
        "approved": approved(),
        "applied": applied(),
        "network": shipped_network(),
        "sections": list(comparison.sections(shown.evidence)) if shown and shown.evidence else [],
        "listed": every.defer("evidence")[:LISTED],
        "deciding": ReasonForm(auto_id="deciding-%s"),
        "rolling_back": ReasonForm(auto_id="rolling-back-%s"),
    }
    return render(request, "settings/site_model.html", context)


@require_POST
def fit(request: HttpRequest) -> HttpResponse:
    site_models.ask_for_fit(by=permitted(request, Act.SITE_MODELS))
    return redirect("site-model")


@require_POST
def decide(request: HttpRequest, model_id: int) -> HttpResponse:
    user, form = permitted(request, Act.APPROVE), ReasonForm(request.POST)
    try:
        if not form.is_valid():
            raise ValidationError(f"Nothing was changed. Reason: {form.errors['reason'][0]}")
        reason = form.cleaned_data["reason"]
        if "approve" in request.POST:
            site_models.approve(model_id, reason, by=user)
            messages.success(request, "The site model is in use for every analysis from now on.")
        elif "reject" in request.POST:
            site_models.reject(model_id, reason, by=user)
            messages.success(request, "The candidate is rejected. The model in use stays.")
        elif "roll_back" in request.POST:
            again = site_models.roll_back(model_id, reason, by=user)
            messages.success(request, f"The site model is rolled back. Open smears being analysed again: {again}.")
    except ValidationError as error:
        messages.warning(request, error.messages[0])
    except Conflict as conflict:
        messages.warning(request, str(conflict))
    return redirect("site-model")
