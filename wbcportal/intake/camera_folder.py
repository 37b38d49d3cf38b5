"""Looking at a camera's export folder, which is only ever read. Network shares send no events, so it is polled."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path
from typing import IO, NamedTuple

from django.conf import settings
from django.utils import timezone

from analysis.folders import is_litter

_UNFINISHED_NAME = re.compile(r"(\.(tmp|temp|part|partial|filepart|crdownload)|~)$|^~", re.IGNORECASE)
TAIL = 4096


class Stamp(NamedTuple):
    size: int
    modified: float

    @property
    def moment(self) -> datetime:
        """When it was written, as far as the camera's clock can be believed."""
        return datetime.fromtimestamp(min(max(self.modified, 0), timezone.now().timestamp()), UTC)


class Ending(Enum):
    WHOLE = auto()
    CUT = auto()
    UNKNOWN = auto()


class Changed(OSError):
    """The file is not as it was when the folder was listed."""


@dataclass
class Listing:
    files: dict[str, Stamp] = field(default_factory=dict)  # by relative path
    places: dict[str, str] = field(default_factory=dict)  # of those whose own name is no valid text
    unreadable: set[str] = field(default_factory=set)  # the top folders that may hold more


def listing(root: Path) -> Listing:
    """Raises OSError if `root` itself cannot be listed. A link to a folder is not followed."""
    found, folders = Listing(), [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(root / folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders += [f"{folder}{entry.name}/"] * (not is_litter(entry.name))
                    elif entry.is_file() and not is_litter(entry.name):
                        status, place = entry.stat(), folder + entry.name
                        found.files[path := _text(place)] = Stamp(status.st_size, status.st_mtime)
                        if path != place:
                            found.places[path] = place
        except OSError:
            if not folder:
                raise
            found.unreadable.add(_text(folder).partition("/")[0])
    return found


def top_folder(path: str) -> str:
    """Of a relative path; empty for a file that lies loose."""
    return path.partition("/")[0] if "/" in path else ""


def mount_depth(root: Path) -> int:
    """How long the path to its disk is. A share that is not mounted looks like an empty folder, but for this."""
    return len(next(filter(os.path.ismount, [root, *root.parents]), root).parts)


def ending(path: Path) -> Ending:
    """Whether a file has been written to its end, as far as its name and its last bytes tell."""
    if _UNFINISHED_NAME.search(path.name):  # on Windows the camera could not rename a file that is open here
        return Ending.CUT
    with path.open("rb") as file:
        head, size = file.read(12), file.seek(0, os.SEEK_END)
        file.seek(max(size - TAIL, 0))
        tail = file.read(TAIL).rstrip(b"\0")  # a copy may take its full size at once, in zeros
    if not tail:
        return Ending.CUT
    if head.startswith(b"\xff\xd8"):
        whole = tail.endswith((b"\xff\xd9", b"SEFT"))  # some phones add a trailer
    elif head.startswith(b"\x89PNG"):
        whole = b"IEND" in tail
    elif head.startswith((b"RIFF", b"BM")):
        whole = size >= int.from_bytes(head[4:8] if head.startswith(b"RIFF") else head[2:6], "little")
    else:
        return Ending.UNKNOWN
    return Ending.WHOLE if whole else Ending.CUT


@contextmanager
def snapshot(path: Path, stamp: Stamp) -> Iterator[IO[bytes]]:
    """A private copy, which neither the camera nor a failing share can change while it is checked and stored."""
    with tempfile.TemporaryFile(dir=settings.DATA_DIR) as copy:
        with path.open("rb") as file:
            shutil.copyfileobj(file, copy, 2**20)
        status = path.stat()
        if Stamp(status.st_size, status.st_mtime) != stamp or copy.tell() != stamp.size:
            raise Changed
        copy.seek(0)
        yield copy


def _text(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
