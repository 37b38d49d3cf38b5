"""Reading the variables that an admin types. A wrong one ends the program, and is never quoted: it may be secret."""

import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import environ

from analysis import extras


def number(name: str, default: int) -> int:
    if not (text := os.environ.get(name, "").strip() or str(default)).isdecimal():
        raise SystemExit(f"{name} must be a whole number, such as {default}.")
    return int(text)


def url(name: str, example: str) -> str:
    if (text := os.environ.get(name, "").strip()) and "://" not in text:
        raise SystemExit(f"{name} must be a URL, such as {example}")
    return text


def database(url: str) -> dict[str, Any]:
    if url.startswith("postgres"):
        require("production")
    with suppress(ValueError):
        found = environ.Env.db_url_config(url) if urlsplit(url).scheme else {}  # its warning would quote the URL
        if found.get("ENGINE", "").startswith("django."):
            return found
    raise SystemExit(
        "DATABASE_URL must be postgres://user:password@host/name. In the password, write / as %2F, # as %23 and "
        "? as %3F."
    )


def require(extra: str) -> None:
    if remedy := extras.lacking(extra):
        raise SystemExit(remedy)
