"""Where the data lives. The demo has a folder of its own, so its records never meet a laboratory's."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from wbcportal import __version__

FORMAT = 1  # of the folder's layout; the database has its migrations
DATABASE = "wbcportal.sqlite3"


def data_folder(*, demo: bool) -> Path:
    root = Path(os.environ.get("WBC_DATA_DIR") or user_data_path("wbcportal", appauthor=False)).expanduser().resolve()
    return root / "demo" if demo else root


def make_private(folder: Path) -> None:
    """Makes the folder. What this process writes is its owner's alone, and so again is what a copy has opened up."""
    os.umask(0o077)
    for missing in [each for each in (*reversed(folder.parents), folder) if not each.is_dir()]:
        missing.mkdir(0o700, exist_ok=True)  # Windows has no umask, but heeds this mode
    for path in [*folder.glob("*.sqlite3*"), *folder.glob("*.key"), folder / "files"]:
        with suppress(OSError):  # SQLite's side files come and go, and a backup may be read-only
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


def check_format(folder: Path) -> None:
    """A folder from before formats were noted has the first."""
    path = folder / "format"
    noted = path.read_text("ascii", errors="replace").strip() if path.exists() else ""
    if not noted:
        with suppress(OSError):  # it may be read-only, or full
            path.write_text(f"{FORMAT}\n", "ascii")
    elif noted != str(FORMAT):
        raise too_new(f"The data folder {folder}, which has format {noted[:20]},")


def too_new(what: str) -> SystemExit:
    return SystemExit(f"{what} is from a newer release than this one, {__version__}. Nothing was changed. Upgrade.")


def running_lock(folder: Path) -> FileLock:
    """Held by `wbcportal up` for as long as it runs."""
    return FileLock(folder / "up.lock", blocking=False)


def only_the_demo_runs() -> bool:
    """Whether a command can only mean the demo: it is running, and there is no laboratory's database."""
    demo = data_folder(demo=True)
    if os.environ.get("DATABASE_URL") or (data_folder(demo=False) / DATABASE).exists() or not demo.exists():
        return False
    try:
        with running_lock(demo):
            return False
    except Timeout:
        return True


def secret_key(folder: Path) -> str:
    """This installation's key, made on first use."""
    path = folder / "secret.key"
    with FileLock(folder / "secret.lock"):
        if not path.exists() or not path.stat().st_size:
            path.write_text(secrets.token_urlsafe(50), encoding="utf-8")
        return path.read_text(encoding="utf-8")
