"""The stored files of a backup. The pool holds each once, under its SHA-256, and a backup lists their names."""

import gzip
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone

from wbcportal.backup.folder import LISTING, POOL, Backup, discard, durably, sha256_of

CHUNK = 1 << 23
REREAD_EVERY = 32  # days, since a disk may spoil a file and keep its size


class Entry(NamedTuple):
    name: str
    size: int
    modified: float
    sha256: str


def stored(prefix: str = "") -> Iterator[tuple[str, int, float]]:
    """The name, size and time of each file in the store. Django's storage API would ask for them one by one."""
    if settings.S3_URL:
        yield from default_storage.inventory(prefix)  # type: ignore[attr-defined]
        return
    with suppress(FileNotFoundError), os.scandir(default_storage.path(prefix)) as found:
        for each in found:
            with suppress(FileNotFoundError):  # deleted meanwhile
                if each.is_dir():
                    yield from stored(f"{prefix}{each.name}/")
                elif not each.name.startswith(".partial-"):  # which the store is still writing
                    yield prefix + each.name, each.stat().st_size, each.stat().st_mtime


def listed(backup: Backup) -> Iterator[Entry]:
    with gzip.open(backup.path / LISTING, "rt", encoding="ascii") as lines:
        yield from (Entry(*json.loads(line)) for line in lines)


class Copier:
    """Copies what the last backup lacks. Names are kept in a temporary database, since there may be 100 million."""

    def __init__(self, pool: Path, index: sqlite3.Connection) -> None:
        self.pool, self.index, self.today = pool, index, timezone.now().toordinal()
        self.files = self.copied = 0

    @contextmanager
    def listing(self, draft: Path) -> Iterator[None]:
        """One attempt. What it copies, the next need not."""
        with durably(draft / LISTING) as file, gzip.open(file, "wt", compresslevel=1, encoding="ascii") as lines:
            self.note, self.files = lines.write, 0
            self.index.execute("DELETE FROM wanted")
            yield

    def copy(self, files: Iterable[tuple[str, int, float]]) -> None:
        for name, size, modified in files:
            entry = self._earlier(name)
            if not entry or (entry.size, entry.modified) != (size, modified):
                entry = self._copy(name, modified)
            if entry:
                self._list(entry)

    def want(self, names: Iterable[str]) -> None:
        self.index.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", zip(names))

    def rescue(self) -> int:
        """Takes from the last backup the wanted files that the store no longer has. Gives how many are in neither."""
        for (name,) in self.index.execute("SELECT name FROM wanted"):
            if entry := self._earlier(name):
                self._list(entry)
        return self.index.execute("SELECT count(*) FROM wanted").fetchone()[0]

    def lacks(self, name: str) -> bool:
        return bool(self.index.execute("SELECT 1 FROM wanted WHERE name = ?", [name]).fetchone())

    def _list(self, entry: Entry) -> None:
        self.note(json.dumps(entry) + "\n")
        self.index.execute("DELETE FROM wanted WHERE name = ?", [entry.name])
        self.files += 1

    def _earlier(self, name: str) -> Entry | None:
        row = self.index.execute("SELECT * FROM earlier WHERE name = ?", [name]).fetchone()
        with suppress(OSError):
            if row and _place(self.pool, (entry := Entry(*row)).sha256).stat().st_size == entry.size:
                its_turn = int(entry.sha256[:2], 16) % REREAD_EVERY == self.today % REREAD_EVERY
                return entry if not its_turn or _is_whole(self.pool, entry) else None
        return None

    def _copy(self, name: str, modified: float) -> Entry | None:
        try:
            source = default_storage.open(name)
        except FileNotFoundError:
            return None
        digest, size, draft = hashlib.sha256(), 0, self.pool / "unfinished"
        with source, durably(draft) as target:
            while chunk := source.read(CHUNK):
                digest.update(chunk)
                size += target.write(chunk)
        (place := _place(self.pool, digest.hexdigest())).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(place)
        self.copied += 1
        entry = Entry(name, size, modified, digest.hexdigest())
        self.index.execute("INSERT OR REPLACE INTO earlier VALUES (?, ?, ?, ?)", entry)
        return entry


@contextmanager
def copying(place: Path, last: Backup | None) -> Iterator[Copier]:
    with closing(sqlite3.connect("")) as index:
        index.execute("CREATE TABLE earlier (name PRIMARY KEY, size, modified, sha256) WITHOUT ROWID")
        index.execute("CREATE TABLE wanted (name PRIMARY KEY) WITHOUT ROWID")
        index.executemany("INSERT OR REPLACE INTO earlier VALUES (?, ?, ?, ?)", listed(last) if last else [])
        yield Copier(place / POOL, index)


def check(backup: Backup) -> None:
    """Reads every file."""
    faults, first = 0, None
    for entry in listed(backup):
        if not _is_whole(backup.pool, entry):
            faults, first = faults + 1, first or _place(backup.pool, entry.sha256)
    if faults:
        raise backup.damaged(
            f"stored files are missing, changed or unreadable ({faults:,}), first of them {first}. If the portal "
            "still runs, delete that file and back up again. If not, --without-damaged-files restores all the rest"
        )


def put_back(backup: Backup, *, checked: bool) -> int:
    """Gives how many damaged files it left out."""
    left_out = 0
    for entry in listed(backup):
        with suppress(FileNotFoundError), default_storage.open(entry.name) as there:
            if hashlib.file_digest(there, "sha256").hexdigest() == entry.sha256:
                continue
        if not checked and not _is_whole(backup.pool, entry):
            left_out += 1
            continue
        default_storage.delete(entry.name)
        with _place(backup.pool, entry.sha256).open("rb") as file:
            default_storage.save(entry.name, File(file))
    return left_out


def forget(old: list[Backup], kept: list[Backup]) -> None:
    """Discards backups, and then the files that they alone had."""
    with closing(sqlite3.connect("")) as index:
        index.execute("CREATE TABLE unused (sha256 PRIMARY KEY) WITHOUT ROWID")
        for backup in old:
            index.executemany("INSERT OR IGNORE INTO unused VALUES (?)", ([each.sha256] for each in listed(backup)))
        for backup in kept:
            if index.execute("SELECT 1 FROM unused").fetchone():
                index.executemany("DELETE FROM unused WHERE sha256 = ?", ([each.sha256] for each in listed(backup)))
        for backup in old:
            discard(backup)
        for (sha256,) in index.execute("SELECT sha256 FROM unused"):
            _place(kept[0].pool, sha256).unlink(missing_ok=True)


def _is_whole(pool: Path, entry: Entry) -> bool:
    try:
        return sha256_of(_place(pool, entry.sha256)) == entry.sha256
    except OSError:
        return False


def _place(pool: Path, sha256: str) -> Path:
    return pool / sha256[:2] / sha256[2:3] / sha256
