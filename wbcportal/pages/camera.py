"""A phone at the eyepiece."""

from django.conf import settings as django_settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from wbcportal.accounts import pairing
from wbcportal.accounts.permissions import Act
from wbcportal.pages.access import permitted
from wbcportal.pages.smears import page_settings
from wbcportal.smears.models import Smear


def camera(request: HttpRequest, smear_id: int) -> HttpResponse:
    """A shell, which static/camera/ fills from the API."""
    user, smear = permitted(request, Act.UPLOAD), get_object_or_404(Smear, pk=smear_id)
    return render(request, "smears/camera.html", {"settings": page_settings(smear, user)})


@login_not_required
def pair(request: HttpRequest, smear_id: int) -> HttpResponse:
    """Where the QR code leads. The page posts the code that follows the # in its address."""
    if request.method != "POST":
        return render(request, "smears/pair.html")
    if not pairing.redeem(request, smear_id, request.POST.get("code", "")):
        messages.warning(request, "That QR code is used or too old. Show a new one on the smear's page, or sign in.")
    return redirect("camera", smear_id)


@login_not_required
def authority(request: HttpRequest) -> HttpResponse:
    """The public half of the authority behind `up --lan`, for a phone to trust."""
    if not django_settings.LAN_URL:
        raise Http404
    return HttpResponse(django_settings.LAN_AUTHORITY.read_bytes(), content_type="application/x-x509-ca-cert")
