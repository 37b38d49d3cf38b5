"""An error's own words may quote a patient's name or a row of the database, so the log leaves them out."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

# These speak of the machine and the code, never of a record.
TELLING = {
    "OSError",
    "ImportError",
    "MemoryError",
    "NameError",
    "AttributeError",
    "OperationalError",
    "KeyFault",
    "BackupFault",
}

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Discreet(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        if record.exc_info and (error := record.exc_info[1]):  # Celery quotes the error in its own line too
            record.message = record.message.replace(repr(error), type(error).__name__)
        if path := getattr(getattr(record, "request", None), "path", None):  # it may be a one-time link
            route = record.request.resolver_match  # type: ignore[attr-defined]
            record.message = record.message.replace(f": {path}", f": /{route.route}" if route else "")
        return super().formatMessage(record)

    def formatException(self, ei: Any) -> str:
        chain: list[BaseException] = []
        error = ei[1]
        while error and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\nwhich led to\n".join(map(_described, reversed(chain)))


class Json(Discreet):
    """One object a line. A call adds fields of its own with `extra={"facts": …}`."""

    def format(self, record: logging.LogRecord) -> str:
        record.message = record.getMessage()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": self.formatMessage(record),
            "request_id": request_id.get(),
            "error": record.exc_info and self.formatException(record.exc_info),
        } | getattr(record, "facts", {})
        return json.dumps({name: value for name, value in line.items() if value is not None}, default=str)


def _described(error: BaseException) -> str:
    kind = type(error)
    words = str(error) if TELLING & {base.__name__ for base in kind.__mro__} else "(its message is left out)"
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{kind.__module__}.{kind.__qualname__}: {words}"
