"""The whole audit trail."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode

from wbcportal.accounts.permissions import Act
from wbcportal.inspection.selection import KINDS, select
from wbcportal.inspection.wording import details
from wbcportal.pages.access import permitted
from wbcportal.pages.fields import DayField
from wbcportal.smears.models import Patient, Smear
from wbcportal.smears.search import key


class Filter(forms.Form):
    actor = forms.CharField(label="User name", required=False, max_length=150)
    kind = forms.ChoiceField(
        choices={"": "Everything"} | {name: kind[0] for name, kind in KINDS.items()}, required=False
    )
    since = DayField(label="From", required=False)
    until = DayField(label="To", required=False)
    smear = forms.IntegerField(label="Smear number", required=False, min_value=1, max_value=2**62)
    patient = forms.IntegerField(required=False, min_value=1, max_value=2**62, widget=forms.HiddenInput)
    mrn = forms.CharField(label="Record number", required=False, max_length=64)
    accession = forms.CharField(required=False, max_length=64)

    def clean(self) -> dict[str, Any]:
        """An identifier becomes our own number for its record, which may stand in a URL."""
        values = self.cleaned_data
        for field, name, records in [("mrn", "patient", Patient.objects), ("accession", "smear", Smear.objects)]:
            if typed := key(values.pop(field, "")):
                values[name] = records.filter(**{f"{field}_key": typed}).values_list("pk", flat=True).last()
                if not values[name]:
                    self.add_error(field, f"No {name} has this.")
        return {name: value for name, value in values.items() if value}


def audit(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.AUDIT), Filter(request.POST or request.GET)
    if not form.is_valid():
        return render(request, "audit.html", {"form": form})
    query = urlencode(form.cleaned_data)
    if request.method == "POST":
        return redirect(f"{request.path}?{query}")
    events = select(**form.cleaned_data, by=user)
    brief = not form.cleaned_data.keys() & {"kind", "smear"}  # else a hundred uploads a smear would bury the rest
    page = Paginator(events.exclude(action="image.stored") if brief else events, 100).get_page(request.GET.get("page"))
    rows = [(event, details(event)) for event in page]
    return render(request, "audit.html", {"form": form, "page": page, "rows": rows, "query": query, "brief": brief})
