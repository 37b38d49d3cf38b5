"""Importing a list. The browser keeps the file and sends it with each step, so none waits on the server."""

import hashlib
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act
from wbcportal.intake import lists, tables
from wbcportal.lab.models import ENCODINGS, DateOrder
from wbcportal.pages.access import permitted
from wbcportal.smears.changes import Conflict

MOST_NOTED, MOST_PLAIN = 1000, 100  # rows shown


class Answers(forms.Form):
    date_order = forms.ChoiceField(choices=DateOrder.choices, required=False)
    encoding = forms.ChoiceField(choices=ENCODINGS, required=False)
    wbc_confirmed = forms.BooleanField(required=False)


def import_list(request: HttpRequest) -> HttpResponse:
    user = permitted(request, Act.REGISTER)
    if not (file := request.FILES.get("file")):
        limits = {"most_rows": f"{tables.MOST_ROWS:,}", "max_bytes": tables.MAX_BYTES}
        return render(request, "intake/list.html", limits) if request.method != "POST" else HttpResponse()
    context: dict[str, Any] = {"name": file.name, "orders": DateOrder.choices}
    try:
        if _step(request, file, context, user):
            return HttpResponse(headers={"HX-Redirect": reverse("worklist")})
    except (ValidationError, Conflict) as error:
        context["refusal"] = " ".join(getattr(error, "messages", [str(error)]))
    return render(request, "intake/preview.html", context)


def _step(request: HttpRequest, file: Any, context: dict[str, Any], user: User) -> bool:
    """Previews the list into `context`, and gives whether it was then imported."""
    context["digest"] = hashlib.sha256(file.read(tables.MAX_BYTES)).hexdigest()
    file.seek(0)
    shown = request.POST.get("digest") == context["digest"]  # or the answers were about another file
    answers = Answers(request.POST if shown else {})
    if not answers.is_valid():
        raise ValidationError("Choose the file again.")
    said = context["said"] = answers.cleaned_data
    found = context["found"] = lists.preview(file, date_order=said["date_order"], encoding=said["encoding"], by=user)
    context["encodings"] = [(code, ENCODINGS[code], words) for code, words in found.reader.table.readings.items()]
    noted = found.faulty or [line for line in found.lines if line.entry.warnings]
    plain = [] if found.faulty else [line for line in found.lines if not line.entry.warnings]
    context["lines"] = noted[:MOST_NOTED] + plain[:MOST_PLAIN]
    context["hidden"] = len(noted[MOST_NOTED:]) + len(plain[MOST_PLAIN:])
    if not shown or "import" not in request.POST:
        return False
    lists.import_list(found, wbc_confirmed=said["wbc_confirmed"], by=user)
    messages.info(request, f"Imported {found.news}.")
    return True
