from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from wbcportal.accounts.middleware import View
from wbcportal.lab.models import Site


def site_time(respond: View) -> View:
    """Times are typed and shown in the laboratory's zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":  # it must answer when the database does not
            return respond(request)
        with timezone.override(Site.current().zone):
            return respond(request)

    return middleware
