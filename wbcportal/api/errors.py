"""Every error has a `detail` sentence. One about the input also lists its faults by field."""

from typing import Any

from django.core.exceptions import ValidationError as Invalid
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from analysis.imaging.limits import Refused
from wbcportal.api.retries import Answered
from wbcportal.lab import disk
from wbcportal.review.edits import Overtaken
from wbcportal.smears.changes import Conflict
from wbcportal.smears.slide_files import NotYet


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Answered):
        return error.response
    if disk.is_full(error):
        return Response({"detail": disk.FULL}, status=507)
    if isinstance(error, RecursionError):
        return Response({"detail": "The JSON is nested too deeply."}, status=400)
    if isinstance(error, Overtaken):
        return Response({"detail": str(error), "changed_by": error.names}, status=409)
    if isinstance(error, Conflict | Refused):  # the second, for a damaged part of a stored slide
        return Response({"detail": str(error)}, status=409)
    if isinstance(error, NotYet):
        return Response({"detail": str(error)}, status=503, headers={"Retry-After": "2"})
    if isinstance(error, Invalid):
        return Response({"detail": " ".join(error.messages), **as_serializer_error(error)}, status=400)
    if isinstance(error, ValidationError):
        faults = as_serializer_error(error)
        detail = " ".join(f"{field}: {_first(fault)}" for field, fault in faults.items())
        return Response({"detail": detail, **faults}, status=400)
    return exception_handler(error, context)


def _first(fault: Any) -> str:
    """The first message in a nest of lists and dicts."""
    if isinstance(fault, str):
        return fault
    return _first(next(filter(None, fault.values() if isinstance(fault, dict) else fault)))
