"""Safe retries: a call that comes again with the same Idempotency-Key gets its first answer, and changes nothing."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.http import QueryDict
from django.utils import timezone
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder

from wbcportal.accounts.models import User
from wbcportal.api.models import KeyedCall
from wbcportal.intake import delivering
from wbcportal.smears.changes import Conflict

HEADER, PATTERN = "Idempotency-Key", "^[!-~]{1,200}$"
METHODS = ("POST", "PATCH")
KEPT = timedelta(hours=24)
SECRET = re.compile("password|code")  # fields that stay out of the digest, from which they could be guessed


class Answered(Exception):
    def __init__(self, call: KeyedCall) -> None:
        self.response = Response(json.loads(call.answer), call.status, headers={"Idempotent-Replayed": "true"})


def begin(request: Request, by: User) -> KeyedCall | None:
    """Takes the key before the work starts, so that of two calls at once only one does it."""
    if request.method not in METHODS or (key := request.headers.get(HEADER)) is None:
        return None
    if not re.fullmatch(PATTERN, key):
        raise ParseError(f"An {HEADER} is 1 to 200 ASCII characters without spaces, such as a UUID.")
    digest = _digest(request)
    KeyedCall.objects.filter(at__lt=timezone.now() - KEPT).delete()
    call, new = KeyedCall.objects.get_or_create(user=by, key=key, defaults={"digest": digest})
    if new:
        return call
    if call.digest != digest:
        raise Conflict(f"This {HEADER} was used for a different call.")
    if call.status is None:
        raise Conflict("This call is still running, or was cut off. Wait, or see whether it took effect.")
    if not call.answer:
        raise Conflict("This call has succeeded. Its answer held a secret, so it was not kept.")
    raise Answered(call)


def end(call: KeyedCall, response: Any, *, secret: bool) -> None:
    """A refusal frees the key. A crash never gets here, and keeps it taken: the change may have been made."""
    if response.status_code >= 400:
        call.delete()
    else:
        call.status, call.answer = response.status_code, "" if secret else json.dumps(response.data, cls=JSONEncoder)
        call.save()


def _digest(request: Request) -> str:
    """Of the parsed body, since a multipart one has a new boundary each time."""
    body = dict(request.data.lists()) if isinstance(request.data, QueryDict) else request.data
    if isinstance(body, Mapping):
        body = {name: value for name, value in body.items() if not SECRET.search(name)}
    call = [request.method, request.get_full_path(), body]
    asked = json.dumps(call, sort_keys=True, default=lambda file: [file.name, delivering.digest(file)])
    return hashlib.sha256(asked.encode()).hexdigest()
