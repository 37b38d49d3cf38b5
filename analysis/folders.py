"""Which files a list of paths stands for."""

import os
from collections.abc import Iterable
from pathlib import Path

_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


def is_litter(name: str) -> bool:
    """Whether a file name or relative path is something that a desktop leaves in folders."""
    parts = [part for part in name.lower().replace("\\", "/").split("/") if part not in (".", "..")]
    return any(part.startswith(".") or part in _LITTER for part in parts)


def image_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files named, and those under the folders named in sorted order, without litter.

    Raises FileNotFoundError for a missing path or an empty folder, and OSError for a folder that cannot be listed:
    a smear must not be judged on part of its images unawares.
    """
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
        found = _walk(path, set()) if path.is_dir() else [path]
        if not found:
            raise FileNotFoundError(f"{path} holds no files.")
        files += found
    return files


def _walk(folder: Path, seen: set[str]) -> list[Path]:
    real = os.path.realpath(folder)
    if real in seen:  # a link back to a folder already walked
        return []
    seen.add(real)
    entries = [entry for entry in sorted(folder.iterdir()) if not is_litter(entry.name)]
    return [file for entry in entries for file in (_walk(entry, seen) if entry.is_dir() else [entry])]
