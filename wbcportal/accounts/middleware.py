from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from wbcportal.audit import trail

View = Callable[[HttpRequest], HttpResponse]


def guard_responses(respond: View) -> View:
    """Audits refusals, here because their own transaction is rolled back, and keeps records out of caches."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if response.status_code == 403 and request.user.is_authenticated and (route := request.resolver_match):
            smear = int(route.kwargs["smear_id"]) if "smear_id" in route.kwargs else None
            trail.record(request.user, "access.refused", f"Was refused {request.method} {request.path}", smear=smear)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware
