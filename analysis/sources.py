"""Where each file's bytes come from: a disk, or an archive on it."""

import stat
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from analysis import archives
from analysis.imaging.limits import Refused, read_whole


@dataclass(frozen=True, eq=False)
class Source:
    path: Path  # a member's lies under its archive's
    open: archives.Opener

    def read(self) -> bytes:
        """Raises Refused."""
        with _refusing(), self.open() as file:
            return read_whole(file)


def on_disk(path: Path) -> Source:
    return Source(path, partial(_open, path))


def unpacked(files: Iterable[Path]) -> Iterator[Source]:
    """The files, with each archive's members in its place."""
    for path in files:
        try:
            with _refusing():
                yield from _members(path) or [on_disk(path)]
        except Refused as refusal:
            yield Source(path, partial(_refuse, str(refusal)))


def _members(path: Path) -> list[Source]:
    with _open(path) as file:
        if not archives.is_archive(file):
            return []
    held = _Held(path)
    return [Source(path / name, partial(held.open, opener)) for name, opener in archives.members(held.file)]


class _Held:
    """An archive, which stays open for as long as one of its members may be read."""

    def __init__(self, path: Path) -> None:
        self.file = _open(path)
        weakref.finalize(self, self.file.close)

    def open(self, opener: Callable[[], IO[bytes]]) -> IO[bytes]:
        return opener()


def _open(path: Path) -> IO[bytes]:
    if not stat.S_ISREG(path.stat().st_mode):  # a pipe or a device might never end
        raise Refused("It is not an ordinary file.")
    return path.open("rb")


def _refuse(message: str) -> IO[bytes]:
    raise Refused(message)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(f"The file cannot be opened ({error.strerror}); check it and try again.") from error
