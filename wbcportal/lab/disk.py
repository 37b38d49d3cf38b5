"""The file store on a disk, and what is said when a disk is full."""

import errno
import os
import sqlite3
from pathlib import Path
from uuid import uuid4

from django.core.files import File
from django.core.files.move import file_move_safe
from django.core.files.storage import FileSystemStorage

FULL = "The portal's disk is full, so this was not saved. Tell whoever runs the portal, and try again afterwards."
_POSTGRESQL_FULL = "53100"


class DurableStorage(FileSystemStorage):
    """A file has its name only once it is whole and on the disk. Saving under that name again replaces it."""

    def __init__(self) -> None:
        super().__init__(allow_overwrite=True)

    def _save(self, name: str, content: File) -> str:
        path = Path(self.path(name))
        _make_folder(path.parent)
        partial = path.with_name(f".partial-{uuid4().hex}")
        try:
            if movable := hasattr(content, "temporary_file_path"):
                file_move_safe(content.temporary_file_path(), str(partial))
            with partial.open("ab") as file:
                partial.chmod(0o600)
                file.writelines([] if movable else content.chunks())
                file.flush()
                os.fsync(file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        _sync(path.parent)
        return name.replace("\\", "/")


def is_full(error: BaseException | None) -> bool:
    """Whether an error comes of a lack of room, for a file or in the database."""
    while error:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
            or getattr(error, "sqlstate", None) == _POSTGRESQL_FULL
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """Or a power cut could take a new name away again."""
    if os.name != "nt":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
