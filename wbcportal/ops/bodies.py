"""Requests whose body is too large, for the portal or for the disk. Its length is judged before any of it is read."""

import json
from contextlib import suppress
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from waitress.buffers import OverflowableBuffer
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error, RequestEntityTooLarge

from analysis.imaging.limits import MAX_ARCHIVE_BYTES, MAX_BYTES
from wbcportal.accounts.middleware import View
from wbcportal.lab import disk

MAX_BODY = MAX_ARCHIVE_BYTES + 2**20
MAX_TEXT = 32 * 2**20  # up to here Django has an answer of its own
TOO_LARGE = (
    f"The request is too large; send up to {MAX_BYTES >> 20} MB an image, {MAX_ARCHIVE_BYTES >> 20} MB a ZIP or a "
    "slide, and a larger slide in parts, to transfers/."
)


def is_too_large(length: int, media_type: str) -> bool:
    text = media_type.startswith(("application/json", "application/x-www-form-urlencoded"))
    return length > (MAX_TEXT if text else MAX_BODY)


def refuse_large(respond: View) -> View:
    """For gunicorn, which has no limit and leaves the reading to Django, which has none for files."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and is_too_large(int(length[:20]), request.content_type or ""):
            return JsonResponse({"detail": TOO_LARGE}, status=413)
        return respond(request)

    return middleware


class Parser(HTTPRequestParser):
    """For waitress, which spools a whole body to a temporary file before Django sees the request."""

    error: Error | None

    def received(self, data: bytes) -> int:
        had_headers = self.headers_finished
        consumed = super().received(data)
        too_large = is_too_large(self.content_length, self.headers.get("CONTENT_TYPE", ""))
        if too_large or isinstance(self.error, RequestEntityTooLarge):
            # Or waitress would tell a client that asks first, as curl does, to go on.
            self.error, self.completed, self.expect_continue = _Refusal(413, TOO_LARGE), True, False
        elif self.body_rcv is not None and not had_headers:
            self.body_rcv.buf = _Spool(self.adj.inbuf_overflow)
        elif self.completed and self.body_rcv is not None and self.body_rcv.buf.out_of_room:
            self.error = _Refusal(507, disk.FULL)
        return consumed


class _Spool(OverflowableBuffer):
    """Without room the rest is read and dropped, since a browser hears no answer until it has sent all."""

    out_of_room = False

    def append(self, data: bytes) -> None:
        try:
            if not self.out_of_room:
                super().append(data)
        except OSError as error:
            if not disk.is_full(error):
                raise
            self.out_of_room = True
            with suppress(OSError):
                self.close()
            self.buf = None


class _Refusal(Error):
    def __init__(self, status: int, detail: str) -> None:
        self.status, self.body = HTTPStatus(status), detail

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        body = json.dumps({"detail": self.body}).encode()
        return f"{self.status.value} {self.status.phrase}", [("Content-Type", "application/json")], body
