from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse

from wbcportal.jobs.sweeper import living_workers


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """200 when the database and a worker are alive, else 503."""
    try:
        health = {"database": True, "worker": living_workers().exists()}
    except Error:
        health = {"database": False, "worker": False}
    return JsonResponse(health, status=200 if all(health.values()) else 503)
