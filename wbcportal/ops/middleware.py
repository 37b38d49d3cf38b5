"""Where a request came from, and its line in the log."""

import logging
import time
from contextlib import suppress
from ipaddress import ip_address
from uuid import uuid4

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from wbcportal.accounts.middleware import View
from wbcportal.ops.logs import request_id

log = logging.getLogger(__name__)


def trace(respond: View) -> View:
    """The log has the route's pattern and never the path, which may be a one-time link."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started, request.META["REMOTE_ADDR"] = time.monotonic(), _client(request)
        request_id.set(own := uuid4().hex[:16])  # it is left set, since Django logs an error after this returns
        response = respond(request)
        response["X-Request-ID"] = own
        if log.isEnabledFor(logging.INFO) and (route := request.resolver_match) and route.route != "healthz":
            facts = {"method": request.method, "route": route.route, "smear": route.kwargs.get("smear_id")}
            facts |= {"status": response.status_code, "ms": round(1000 * (time.monotonic() - started))}
            log.info("request", extra={"facts": facts | {"client": request.META["REMOTE_ADDR"]}})
        return response

    return middleware


def _client(request: HttpRequest) -> str:
    """Each proxy adds the address that it saw. Whatever stands before those is the client's own claim."""
    if settings.PROXIES:
        with suppress(IndexError, ValueError):
            return str(ip_address(request.headers.get("X-Forwarded-For", "").split(",")[-settings.PROXIES].strip()))
    return request.META.get("REMOTE_ADDR", "")
