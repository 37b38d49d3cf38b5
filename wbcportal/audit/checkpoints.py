"""Where the chain ended, noted in the file store. The database alone cannot show that its tail was cut off."""

from collections.abc import Iterator

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from wbcportal.audit import seals

FOLDER = "audit"
EVENTS_A_FOLDER = 10_000


def save(ends: str, key: bytes) -> None:
    """Adds a file, unless the chain ends where it did. No file is ever written twice."""
    newest, seal = max(seals.links(ends))[0], _seal(key, ends)
    name = f"{FOLDER}/{newest // EVENTS_A_FOLDER:06}/{newest:010}-{seal[:12]}"
    if not default_storage.exists(name):
        default_storage.save(name, ContentFile(f"{ends}\n{seal}\n".encode()))


def folders() -> Iterator[list[str]]:
    """The checkpoints' names, a folder at a time, the newest folder first."""
    try:
        found = default_storage.listdir(FOLDER)[0]  # in S3 a folder can be listed, but never exists
    except FileNotFoundError:
        return
    for folder in sorted(found, reverse=True):
        files = sorted(default_storage.listdir(f"{FOLDER}/{folder}")[1])
        yield [f"{FOLDER}/{folder}/{file}" for file in files if file[:10].isdecimal()]


def newest() -> str | None:
    return next((names[-1] for names in folders() if names), None)


def newest_in(name: str) -> int:
    return int(name.rpartition("/")[2][:10])


def read(name: str, key: bytes) -> list[tuple[int, str]] | None:
    """The events that a checkpoint names, or None if its seal is wrong. One that was never filled names none."""
    with default_storage.open(name) as file:
        ends, _, seal = file.read().decode(errors="replace").partition("\n")
    return seals.links(ends) if not ends or seal.strip() == _seal(key, ends) else None


def _seal(key: bytes, ends: str) -> str:
    return seals.seal(key, ["checkpoint", ends])
