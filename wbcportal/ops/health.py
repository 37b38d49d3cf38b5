from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse

from wbcportal.audit import chain
from wbcportal.audit.seals import KeyFault
from wbcportal.jobs.sweeper import living_workers


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """200 when the database and a worker are alive and the audit trail can be written, else 503."""
    try:
        health = {"database": True, "worker": living_workers().exists()}
        chain.key()
    except KeyFault:
        health["audit_key"] = False
    except Error:
        health = {"database": False, "worker": False}
    return JsonResponse(health, status=200 if all(health.values()) else 503)
