"""Bulk upload, and the files that are held."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act
from wbcportal.intake import held, matching
from wbcportal.intake.delivering import ANOTHERS
from wbcportal.intake.models import Arrival, Fate
from wbcportal.lab.models import Site
from wbcportal.pages.access import permitted
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.changes import Conflict

PAGE, MOST_SHOWN = 50, 120


class Decision(forms.Form):
    """About the ticked files or, if none is, about all that the page had: those up to the `newest`."""

    step = forms.ChoiceField(choices={step: step for step in ("find", "file", "discard")})
    newest = forms.IntegerField(min_value=0, max_value=2**63 - 1)
    accession = forms.CharField(max_length=200, required=False)
    shown = forms.CharField(required=False)  # the smear and patient that are being confirmed
    reason = forms.CharField(max_length=1000, required=False)
    overruling = forms.CharField(max_length=1000, required=False)


def upload(request: HttpRequest) -> HttpResponse:
    """A shell, which static/intake/bulk.js fills from the API."""
    user = permitted(request, Act.UPLOAD)
    settings = {
        "apiRoot": reverse("api-bulk").removesuffix("bulk-uploads/"),
        "worklist": reverse("worklist"),
        "held": reverse("held-files"),
        "user": {"id": user.pk},
        "timeZone": Site.current().time_zone,
    }
    return render(request, "intake/bulk.html", {"settings": settings})


def held_files(request: HttpRequest) -> HttpResponse:
    permitted(request, Act.UPLOAD)
    page = Paginator(held.groups(), PAGE).get_page(request.GET.get("page"))
    ordered = matching.named(group["folder"] for group in page if group["reason"] == matching.NO_ORDER)
    context = {"page": page, "ordered": ordered, "queued": Arrival.objects.filter(fate=Fate.QUEUED).count()}
    return render(request, "intake/held.html", context)


def held_group(request: HttpRequest, file_id: int) -> HttpResponse:
    user, first = permitted(request, Act.UPLOAD), get_object_or_404(Arrival, pk=file_id)
    if not (files := list(held.group_of(first)[:MAX_IMAGES])):
        messages.info(request, "Those files are no longer held.")
        return redirect("held-files")
    ticked = [each.pk for each in files if str(each.pk) in request.POST.getlist("files")]
    context: dict[str, Any] = {"first": first, "count": len(files), "files": files[:MOST_SHOWN], "ticked": ticked}
    context |= {"newest": files[-1].pk, "accession": first.folder}
    if request.method == "POST":
        try:
            if done := _decide(request, files, ticked, context, user):
                messages.info(request, done)
                return redirect("held-group", file_id) if held.group_of(first).exists() else redirect("held-files")
        except (ValidationError, Conflict) as error:
            context["refusal"] = " ".join(getattr(error, "messages", [str(error)]))
    return render(request, "intake/held_group.html", context)


def _decide(request: HttpRequest, files: list[Arrival], ticked: list[int], context: dict[str, Any], by: User) -> str:
    """Says what was done, or else puts the smear that is to be confirmed into `context`."""
    form = Decision(request.POST)
    if not form.is_valid() or len(ticked) != len(request.POST.getlist("files")):
        raise Conflict("The held files have changed. Look at them again.")
    said = form.cleaned_data
    context |= {"accession": said["accession"], "reason": said["reason"]}
    chosen = ticked or [each.pk for each in files if each.pk <= said["newest"]]
    some = f"{len(chosen)} file{pluralize(len(chosen))}"
    if said["step"] == "discard":
        held.discard(chosen, said["reason"], by=by)
        return f"Discarded {some}."
    if not ticked and not files[0].folder and len(chosen) > 1:
        raise ValidationError("Loose files may be of several patients. Tick those that are of this one.")
    smear = matching.named([said["accession"]]).get(said["accession"])
    if not smear:
        raise ValidationError("No order has that accession. Check it, or register the smear first.")
    if closed := matching.closed(smear):
        raise Conflict(f"{closed} Register a new smear for these files, or discard them.")
    shown = f"{smear.pk} {smear.patient_id} {len(chosen)}"
    context |= {"smear": smear, "some": some, "shown": shown, "anothers": files[0].reason.startswith(ANOTHERS)}
    if said["step"] != "file" or said["shown"] != shown:
        return ""
    held.file_to(chosen, smear, smear.patient_id, said["overruling"], by=by)
    return f"Filing {some} to {smear.accession}."
