"""A large file that comes in parts, so that no request is large and a dropped connection loses one part at most."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from filelock import FileLock, Timeout

from analysis.imaging.limits import MAX_SLIDE_BYTES
from analysis.imaging.slides.files import TOO_LARGE
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.smears import uploads
from wbcportal.smears.changes import Conflict, require_open
from wbcportal.smears.models import Receipt, Smear
from wbcportal.smears.slide_files import NotYet, Spooled, incoming

PART_BYTES = 32 * 2**20
KEPT = 24 * 3600  # seconds for which an unfinished transfer can be taken up again


def received(smear: Smear, key: str) -> int:
    """How many bytes have come, and so where the next part starts."""
    try:
        return _path(smear, key).stat().st_size
    except FileNotFoundError:
        return 0


def add_part(smear: Smear, key: str, part: bytes, *, offset: int, size: int, by: User) -> int:
    """Gives `received`. A part that does not start there is passed over, so sending one again changes nothing."""
    require(by, Act.UPLOAD)
    require_open(smear)
    if size > MAX_SLIDE_BYTES:
        raise ValidationError({"size": TOO_LARGE})
    if offset + len(part) > size:
        raise ValidationError({"size": "This part ends beyond the file's size."})
    if not offset:
        _forget_abandoned()
    with _held(smear, key) as path:
        if offset == received(smear, key):
            with path.open("ab") as file:
                file.write(part)
        return received(smear, key)


def finish(smear: Smear, key: str, *, name: str, size: int, by: User, **options: Any) -> Receipt:
    """Take in the file as `uploads.receive` does, with its `options`. Asked again, it gives the same receipt."""
    require(by, Act.UPLOAD)
    with _held(smear, key) as path:
        noted = path.with_suffix(".receipt")
        if noted.exists() and not path.exists():
            return smear.receipts.get(pk=noted.read_text())
        if received(smear, key) != size:
            raise Conflict(f"{received(smear, key):,} of the file's {size:,} bytes have come. Send it from there on.")
        with Spooled(path.open("rb"), str(path)) as file:
            receipt = uploads.receive(smear, name, file, **options, by=by)
        if not receipt.filed_under:  # else it stays, since a reason may follow
            noted.write_text(str(receipt.pk))
            path.unlink(missing_ok=True)
    return receipt


def _path(smear: Smear, key: str) -> Path:
    return incoming() / f"{smear.pk}-{hashlib.sha256(key.encode()).hexdigest()}"


@contextmanager
def _held(smear: Smear, key: str) -> Iterator[Path]:
    path = _path(smear, key)
    try:
        with FileLock(path.with_suffix(".lock"), timeout=2):
            yield path
    except Timeout as error:
        raise NotYet("Another request is at work on this file. Try again shortly.") from error


def _forget_abandoned() -> None:
    for path in incoming().iterdir():
        with suppress(OSError):  # another request has been quicker
            if path.stat().st_mtime < time.time() - KEPT:
                path.unlink()
