"""Registering a smear, and its page."""

from typing import Any

from django.conf import settings as django_settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone

from analysis.imaging.limits import MAX_ARCHIVE_BYTES, MAX_BYTES, MAX_SLIDE_BYTES
from analysis.labels import BLASTS, LEUKOCYTES, Label
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may
from wbcportal.lab.models import Microscope, Site, method_choices
from wbcportal.pages.access import faults_on, permitted
from wbcportal.pages.smear_forms import NO_PROFILE, SmearForm
from wbcportal.smears import observations, registration
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.models import LAYOUTS, OPEN, Mark, Patient, Smear, Status
from wbcportal.smears.sheets import TILE_MICRONS

# Named in the page, so that the browser need not find them one import at a time.
STATIC = django_settings.ASSETS / "static"
MODULES = sorted(f"{folder}/{path.name}" for folder in ("lib", "smear") for path in (STATIC / folder).glob("*.js"))


def new_smear(request: HttpRequest, patient_id: int) -> HttpResponse:
    user, patient = permitted(request, Act.REGISTER), get_object_or_404(Patient, pk=patient_id)
    if patient.merged_into:
        return redirect("new-smear", patient.merged_into.pk)
    form = SmearForm(request.POST or None, site=Site.current(), initial={"collected_at": timezone.localtime()})
    if form.is_valid():
        with faults_on(form):
            return redirect("smear", registration.register_smear(patient, **form.cleaned_data, by=user).pk)
    earlier = patient.smears.order_by("-collected_at")[:10]
    return render(request, "smears/new.html", {"form": form, "patient": patient, "smears": earlier})


def smear(request: HttpRequest, smear_id: int) -> HttpResponse:
    """A shell, which static/smear/ fills from the API."""
    user, smear = permitted(request, Act.VIEW), get_object_or_404(Smear, pk=smear_id)
    context = {"settings": page_settings(smear, user), "smear": smear, "modules": MODULES}
    return render(request, "smears/smear.html", context)


def page_settings(smear: Smear, user: User) -> dict[str, Any]:
    """`settings` in static/lib/ui.js."""
    site = Site.current()
    return {
        "api": reverse("api-smear", args=[smear.pk]),
        "camera": reverse("camera", args=[smear.pk]),
        "report": reverse("report", args=[smear.pk]),
        "apiRoot": reverse("api-smear", args=[smear.pk]).removesuffix(f"smears/{smear.pk}/"),
        "worklist": reverse("worklist"),
        "patients": reverse("choose-patient"),
        "next": reverse("next-smear"),
        "drawnSmear": django_settings.DEMO and reverse("drawn-smear"),
        # What the browser keeps for this smear. The time tells it from one of the same id in another database.
        "storage": f"wbc {user.pk} {smear.pk} {smear.created_at.timestamp()}",
        "targets": {"usual": site.rules.target, "blasts": site.rules.target_with_blasts},
        "openSeadragon": static("vendor/openseadragon-6.1.1.js"),
        "marks": dict(Mark.choices),
        "graded": observations.GRADED,
        "grades": observations.GRADES,
        "phrases": site.phrases,
        "user": {
            "id": user.pk,
            "username": user.username,
            "name": user.name,
            "decides": may(user, Act.DECIDE),
            "pins": may(user, Act.PIN),
        },
        "labels": [
            {"code": label, "text": label.text, "blast": label in BLASTS, "leukocyte": label in LEUKOCYTES}
            for label in Label
        ],
        "statuses": dict(Status.choices),
        "open": OPEN,
        "layouts": dict(LAYOUTS),
        "microscopes": {"": NO_PROFILE}
        | {each.pk: str(each) for each in [*Microscope.in_use(), smear.microscope] if each},
        "methods": dict(method_choices()),
        "timeZone": site.time_zone,
        "wbcUnit": site.get_wbc_unit_display(),
        "tileMicrons": TILE_MICRONS,
        "maxBytes": MAX_BYTES,
        "maxArchiveBytes": MAX_ARCHIVE_BYTES,
        "maxSlideBytes": MAX_SLIDE_BYTES,
        "maxImages": MAX_IMAGES,
    }
