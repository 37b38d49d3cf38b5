"""The alert that every page shows until somebody takes on a call."""

from itertools import groupby
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wbcportal.accounts.permissions import Act
from wbcportal.pages.access import permitted
from wbcportal.smears.models import Call

SHOWN = 2  # smears; more would push the page off the screen


def alerts() -> dict[str, Any]:
    """The most urgent smears whose calls nobody has acknowledged."""
    unseen = Call.objects.open().filter(acknowledged_by="").select_related("smear", "patient")
    ordered = unseen.defer("smear__differential", "smear__flags").order_by("-smear__urgency", "smear", "patient", "pk")
    groups = [list(calls) for _, calls in groupby(ordered, lambda call: (call.smear_id, call.patient_id))]
    return {"shown": groups[:SHOWN], "more": len(groups[SHOWN:])}


def alert(request: HttpRequest) -> HttpResponse:
    permitted(request, Act.VIEW)
    return render(request, "parts/call_alert.html")
