"""The laboratory's settings, as they bear on every request."""

import time

from django.contrib import messages
from django.contrib.auth import SESSION_KEY, logout
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from wbcportal.accounts import two_step
from wbcportal.accounts.middleware import View
from wbcportal.lab.models import Site

ACTIVE_AT = "active_at"
GRAIN = 10  # seconds; activity is stored no oftener
BEFORE_TWO_STEP = ("two-step", "sign-out", "session")


def apply_site(respond: View) -> View:
    """Ends an idle session, and holds back one that lacks a required second step. Times are in the site's zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":  # it must answer when the database does not
            return respond(request)
        site = Site.current()
        with timezone.override(site.zone):
            if SESSION_KEY in request.session and (refusal := _check_session(request, site)):
                return refusal
            response = respond(request)
        if SESSION_KEY in request.session:
            request.session.setdefault(ACTIVE_AT, time.time())
        return response

    return middleware


def seconds_left(request: HttpRequest, site: Site) -> float:
    return request.session.get(ACTIVE_AT, time.time()) + 60 * site.idle_minutes - time.time()


def _check_session(request: HttpRequest, site: Site) -> HttpResponse | None:
    if not request.user.is_authenticated:
        return None
    if seconds_left(request, site) <= 0:
        request.session["timed_out"] = site.idle_minutes
        logout(request)
        messages.info(request, f"You were signed out after {site.idle_minutes} idle minutes.")
        return None
    if _by_a_person(request) and time.time() > request.session.get(ACTIVE_AT, 0) + GRAIN:
        request.session[ACTIVE_AT] = time.time()
    unguarded = site.two_step_required and not two_step.is_on(request.user)
    if not unguarded or request.path in map(reverse, BEFORE_TWO_STEP):
        return None
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "Set up two-step sign-in first."}, status=401)
    return redirect("two-step")


def _by_a_person(request: HttpRequest) -> bool:
    """What a page fetches by itself does not count. static/idle.js reports its keys and pointer."""
    fetched = "HX-Request" in request.headers or (request.method == "GET" and request.path.startswith("/api/"))
    return not fetched and "X-Background" not in request.headers
