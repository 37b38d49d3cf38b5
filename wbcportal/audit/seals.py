"""The seal on an event, and the key that makes it. The key is never in the database."""

import hmac
import json
import os
import secrets
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from filelock import FileLock

# What a seal covers. Stored seals depend on this order and on `text`, so neither may change.
SEALED = ("at", "actor", "action", "smear", "summary", "before", "after", "reason", "follows")
SHORTEST_KEY = 32
REMEDY = "Put the right key back from a backup. If it is lost for good, run `wbcportal newauditkey`."

_encode = json.JSONEncoder(default=str, separators=(",", ":")).encode


class KeyFault(Exception):
    """The key is missing, or is not the one that sealed the trail."""


def text(values: Sequence[Any]) -> bytes:
    return _encode(values).encode()


def seal(key: bytes, values: Sequence[Any]) -> str:
    return hmac.digest(key, text(values), "sha256").hex()


def link(event: int, its_seal: str) -> str:
    """How a later event, or a checkpoint, names an event."""
    return f"{event}:{its_seal}"


def links(names: str) -> list[tuple[int, str]]:
    return [(int(event), its_seal) for event, its_seal in (name.split(":") for name in names.split())]


def where() -> str:
    return "WBC_AUDIT_KEY" if settings.AUDIT_KEY else str(settings.AUDIT_KEY_FILE)


def read_key() -> bytes:
    try:
        key = (settings.AUDIT_KEY.encode() or settings.AUDIT_KEY_FILE.read_bytes()).strip()
    except OSError as error:
        raise KeyFault(f"The audit trail's key, {where()}, cannot be read: {error.strerror}. {REMEDY}") from None
    if len(key) < SHORTEST_KEY:
        raise KeyFault(f"The audit trail's key, {where()}, is under {SHORTEST_KEY} characters long.")
    return key


def make_key() -> bytes:
    """The key, made first if there is none. Only for a trail that has no seal yet, or on a person's order."""
    path = settings.AUDIT_KEY_FILE
    with FileLock(path.with_suffix(".lock")):
        if not settings.AUDIT_KEY and not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            with draft.open("w") as file:
                print(secrets.token_hex(32), file=file, flush=True)
                os.fsync(file.fileno())
            draft.rename(path)
    return read_key()
