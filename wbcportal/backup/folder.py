"""A backup folder: a subfolder for each backup, and one pool of stored files that they all share."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.utils import timezone

from wbcportal import __version__

FORMAT = 1
POOL = "stored-files"
DRAFT = "unfinished-backup"
MANIFEST, SUMS, TABLES, LISTING, KEYS = "backup.json", "SHA256SUMS", "tables.jsonl.gz", "files.jsonl.gz", "keys.json"
NAMES = "????-??-??T??????.???Z"


class BackupFault(Exception):
    """Its words never name a patient."""


@dataclass(frozen=True)
class Backup:
    path: Path

    @property
    def pool(self) -> Path:
        return self.path.parent / POOL

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            newer = manifest["format"] > FORMAT
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise self.damaged(f"{MANIFEST} cannot be read") from None
        if newer:
            raise self.too_new()
        return manifest

    def check(self) -> None:
        """Its own files, which vouch for those in the pool."""
        try:
            whole = (self.path / SUMS).read_bytes() == _sums(self.path, self.manifest.get("parts", []))
        except FileNotFoundError as error:
            raise self.damaged(f"{Path(error.filename).name} is missing") from None
        if not whole:
            raise self.damaged(f"its files differ from {SUMS}")

    def damaged(self, how: str) -> BackupFault:
        return BackupFault(f"The backup {self.path} is damaged: {how}.")

    def too_new(self) -> BackupFault:
        return BackupFault(f"The backup {self.path} is from a newer release than this one, {__version__}. Upgrade.")


def backups_in(folder: Path) -> list[Backup]:
    """The finished ones, newest first."""
    return [Backup(path) for path in sorted(folder.glob(NAMES), reverse=True)]


def find(path: Path) -> Backup:
    """The backup that a person means: that one, or the newest in that folder."""
    if path.name == DRAFT:
        raise BackupFault(f"{path} was interrupted. Name the folder that it is in, to get the last finished backup.")
    if found := [Backup(path)] if path.match(NAMES) or (path / SUMS).exists() else backups_in(path):
        return found[0]
    raise BackupFault(f"There is no finished backup in {path}.")


def begin(folder: Path) -> Path:
    """Where a backup is written. It gets its name last, so one that was interrupted is never taken for whole."""
    discard_draft(folder)
    (draft := folder / DRAFT).mkdir(mode=0o700)
    return draft


def finish(draft: Path, facts: dict[str, Any]) -> Backup:
    parts = [name for name in (LISTING, KEYS, TABLES) if (draft / name).exists()]  # a Mac adds files of its own
    with durably(draft / MANIFEST) as file:
        file.write(json.dumps({"format": FORMAT, "release": __version__, "parts": parts} | facts, indent=1).encode())
    with durably(draft / SUMS) as file:
        file.write(_sums(draft, parts))
    return Backup(draft.rename(draft.with_name(f"{timezone.now():%Y-%m-%dT%H%M%S.%f}"[:-3] + "Z")))


def discard(backup: Backup) -> None:
    discard_draft(backup.path.parent)
    backup.path.rename(backup.path.with_name(DRAFT))  # so that none is left half deleted under its name
    discard_draft(backup.path.parent)


def discard_draft(folder: Path) -> None:
    shutil.rmtree(folder / DRAFT, ignore_errors=True)


def restoring_marker() -> Path:
    """It is there while a restore is unfinished, and nothing else may use what that has left."""
    return settings.DATA_DIR / "restoring"


@contextmanager
def durably(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sums(backup: Path, parts: list[str]) -> bytes:
    """As `sha256sum --check` reads them."""
    return "".join(f"{sha256_of(backup / name)}  {name}\n" for name in [MANIFEST, *parts]).encode()
