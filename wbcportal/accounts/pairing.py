"""Signing a phone in by a QR code. The code works once, for minutes, and opens only one smear's camera page."""

from django.contrib.auth import login
from django.contrib.auth.models import AnonymousUser
from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve
from django.utils import timezone
from django.utils.crypto import salted_hmac

from wbcportal.accounts.middleware import View
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may, require
from wbcportal.audit import trail

CAMERA_ONLY = "camera_only"  # in the session: the smears whose codes it has shown
LIFE = 300  # seconds, which leave time for a browser's warning about the certificate
FOR_ITS_SMEARS = {"camera", "api-camera", "api-uploads", "api-images"}
FOR_ANY = {"pair", "session", "sign-out"}


def make_code(smear: int, *, by: User) -> str:
    require(by, Act.UPLOAD)
    return _signer(smear).sign(f"{by.pk}.{_state(by)}")


@transaction.atomic
def redeem(request: HttpRequest, smear: int, code: str) -> bool:
    try:
        pk, state = _signer(smear).unsign(code, max_age=LIFE).split(".")
    except signing.BadSignature:
        return False
    user = User.objects.select_for_update().get(pk=pk)
    if state != _state(user) or not may(user, Act.UPLOAD):
        return False
    earlier = request.session.get(CAMERA_ONLY) if request.user == user else []
    if earlier is None:  # they signed in here with their password
        User.objects.filter(pk=pk).update(last_login=timezone.now())
    else:
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        request.session[CAMERA_ONLY] = [*earlier, smear]
    trail.record(user, "user.paired", "Opened the camera page on a phone, by its QR code", smear=smear)
    return True


def confine(respond: View) -> View:
    """To every other address, a phone that was signed in by a code is nobody."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path != "/healthz" and CAMERA_ONLY in request.session and not _is_its_own(request):
            request.user = AnonymousUser()
        return respond(request)

    return middleware


def _is_its_own(request: HttpRequest) -> bool:
    try:
        route = resolve(request.path_info)
    except Resolver404:
        return False
    its_smear = route.kwargs.get("smear_id") in request.session[CAMERA_ONLY]
    return route.url_name in FOR_ANY or (its_smear and route.url_name in FOR_ITS_SMEARS)


def _signer(smear: int) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"wbcportal.pairing.{smear}")


def _state(user: User) -> str:
    """It changes with each sign-in, and so with the code's use; and when the user's sessions are ended."""
    state = f"{user.last_login} {user.get_session_auth_hash()}"
    return salted_hmac("wbcportal.pairing", state, algorithm="sha256").hexdigest()[:12]
