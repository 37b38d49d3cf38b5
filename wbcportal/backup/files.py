"""The stored files of a backup. The pool holds each once, under its SHA-256, and a backup lists their names."""

import gzip
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from wbcportal.backup.folder import LISTING, POOL, Backup, discard, durably, sha256_of

CHUNK = 1 << 23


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

    def __init__(self, pool: Path, index: sqlite3.Connection, note: Callable[[str], object]) -> None:
        self.pool, self.index, self.note = pool, index, note
        self.files = self.copied = 0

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
        with suppress(FileNotFoundError):
            if row and _place(self.pool, (entry := Entry(*row)).sha256).stat().st_size == entry.size:
                return entry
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
        return Entry(name, size, modified, digest.hexdigest())


@contextmanager
def copying(draft: Path, last: Backup | None) -> Iterator[Copier]:
    with (
        closing(sqlite3.connect("")) as index,
        durably(draft / LISTING) as file,
        gzip.open(file, "wt", compresslevel=1, encoding="ascii") as listing,
    ):
        index.execute("CREATE TABLE earlier (name PRIMARY KEY, size, modified, sha256) WITHOUT ROWID")
        index.execute("CREATE TABLE wanted (name PRIMARY KEY) WITHOUT ROWID")
        index.executemany("INSERT OR REPLACE INTO earlier VALUES (?, ?, ?, ?)", listed(last) if last else [])
        yield Copier(draft.with_name(POOL), index, listing.write)


def check(backup: Backup) -> None:
    """Reads every file."""
    faults, first = 0, None
    for entry in listed(backup):
        if not (place := _place(backup.pool, entry.sha256)).exists() or sha256_of(place) != entry.sha256:
            faults, first = faults + 1, first or place
    if faults:
        raise backup.damaged(f"stored files are missing or changed ({faults:,}), first of them {first}")


def put_back(backup: Backup) -> None:
    for entry in listed(backup):
        with suppress(FileNotFoundError), default_storage.open(entry.name) as there:
            if hashlib.file_digest(there, "sha256").hexdigest() == entry.sha256:
                continue
        default_storage.delete(entry.name)
        with _place(backup.pool, entry.sha256).open("rb") as file:
            default_storage.save(entry.name, File(file))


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


def _place(pool: Path, sha256: str) -> Path:
    return pool / sha256[:2] / sha256[2:3] / sha256
