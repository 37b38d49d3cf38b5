from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wbcportal.accounts.permissions import Act
from wbcportal.inspection.status import status
from wbcportal.pages.access import permitted


def page(request: HttpRequest) -> HttpResponse:
    return render(request, "settings/status.html", status(by=permitted(request, Act.SETTINGS)))
