"""Errors, as a page or, under the API, as JSON."""

import sys
from typing import Any

from django.contrib.sessions.exceptions import SessionInterrupted
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from wbcportal.audit.seals import KeyFault
from wbcportal.lab import disk


def _respond(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    known = request if status not in (400, 500, 503, 507) else None  # the frame needs the database
    return HttpResponse(render_to_string("error.html", {"title": title, "detail": detail}, known), status=status)


def _database_is_away(error: BaseException | None) -> bool:
    while error and not isinstance(error, OperationalError | InterfaceError):
        error = error.__context__
    return error is not None


def unreadable(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, SessionInterrupted) and _database_is_away(exception):  # Django blames the request
        return broken(request)
    detail = "The request is malformed or too large, or names a host that this portal does not answer to."
    return _respond(request, 400, "Bad request", detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _respond(request, 403, "Not allowed", str(exception))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _respond(request, 404, "Not found", "There is nothing at this address.")


def broken(request: HttpRequest) -> HttpResponse:
    if disk.is_full(sys.exception()):
        return _respond(request, 507, "The disk is full", disk.FULL)
    if isinstance(sys.exception(), KeyFault):
        detail = "The audit trail's key is missing or wrong, so nothing can be saved. `wbcportal verify` says more."
        return _respond(request, 503, "The audit trail cannot be written", detail)
    if _database_is_away(sys.exception()):
        detail = "The database is not answering. Check in a moment whether your change was saved, then try again."
        return _respond(request, 503, "The database is not answering", detail)
    detail = "The portal met an error, which is in its log. Check whether your change was saved, then try again."
    return _respond(request, 500, "Something went wrong", detail)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _respond(request, 403, "This form is out of date", "Go back, reload the page and send it again.")


def locked_out(request: HttpRequest, *attempt: Any) -> HttpResponse:
    detail = "Too many wrong passwords or codes. Try again in ten minutes, or ask an admin to lift the lock-out."
    return _respond(request, 429, "Locked out", detail)
