"""A slide's file: taking it into the store, and having it on this machine's disk, which OpenSlide needs."""

import hashlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from filelock import FileLock

from wbcportal.smears.models import Original

_fetcher = ThreadPoolExecutor(1)
_fetches: dict[str, Future[None]] = {}
_lock = threading.Lock()


class Spooled(File):
    """A file on disk that is ours to give away. A store on the same disk moves it, and copies nothing."""

    def temporary_file_path(self) -> str:
        return str(self.name)


class NotYet(Exception):
    """The slide is on its way to the store, or from it."""


def incoming() -> Path:
    return _folder("transfers")


@contextmanager
def spooled(file: IO[bytes]) -> Iterator[tuple[Path, str]]:
    """A path that has the file's bytes, and their SHA-256. Only a file that is not ours already is copied."""
    if hasattr(file, "temporary_file_path"):
        with Path(file.temporary_file_path()).open("rb") as own:
            digest = hashlib.file_digest(own, "sha256").hexdigest()
        if isinstance(file, Spooled):
            file.close()  # or Windows would copy it, in the place of moving it
        yield Path(own.name), digest
        return
    path = incoming() / uuid4().hex
    try:
        yield path, _copy(file, path)
    finally:
        path.unlink(missing_ok=True)


def save(name: str, path: Path) -> str:
    """Put what `spooled` gave into the store."""
    with path.open("rb") as file:
        if _on_disk(name):
            file.close()  # Windows moves no open file
        return default_storage.save(name, Spooled(file, str(path)))


def local_path(original: Original, patience: float | None = None) -> Path:
    """From a store that is no disk, the slide is fetched first. Raises NotYet after `patience` seconds of that."""
    if path := _on_disk(str(original.file.name)):
        return path
    path = _folder("slide-cache") / f"{original.sha256}.slide"
    if not path.exists():
        with _lock:
            if not (fetch := _fetches.get(original.sha256)):
                fetch = _fetches[original.sha256] = _fetcher.submit(_fetch, original, path)
        if not wait([fetch], patience).done:
            raise NotYet("The slide is being fetched from the file store. Try again shortly.")
        _fetches.pop(original.sha256, None)
        fetch.result()
    _fetches.pop(original.sha256, None)
    path.with_suffix(".used").touch()
    return path


def _on_disk(name: str) -> Path | None:
    try:
        return Path(default_storage.path(name))
    except NotImplementedError:
        return None


def _fetch(original: Original, path: Path) -> None:
    partial = path.with_name("partial")
    with FileLock(path.with_name("lock")):  # the processes of a machine share its cache
        if path.exists():
            return
        _make_room(path.parent, original.size)
        with default_storage.open(str(original.file.name)) as stored:
            if _copy(stored, partial) != original.sha256:
                raise OSError(f"The stored file of {original} is not the one that was uploaded.")
        path.with_suffix(".used").touch()
        partial.replace(path)


def _make_room(cache: Path, size: int) -> None:
    """Keep the slides that were used last."""
    for used in sorted(cache.glob("*.used"), key=lambda used: used.stat().st_mtime_ns, reverse=True):
        slide = used.with_suffix(".slide")
        with suppress(OSError):  # Windows deletes none that is open; it goes next time
            if (size := size + slide.stat().st_size) > settings.SLIDE_CACHE_BYTES:
                slide.unlink()
                used.unlink()


def _copy(file: IO[bytes], path: Path) -> str:
    """Gives the SHA-256."""
    digest = hashlib.sha256()
    with path.open("wb") as copy:
        while chunk := file.read(8 * 2**20):
            digest.update(chunk)
            copy.write(chunk)
    return digest.hexdigest()


def _folder(name: str) -> Path:
    folder = settings.DATA_DIR / name
    folder.mkdir(exist_ok=True)
    return folder
