"""`python -m benchmarks.watching [FILES]`: `wbcportal watch` on a folder of old files, in a throwaway data folder."""

import os
import sys
import tempfile
import time
from pathlib import Path

import django

from benchmarks.clock import peak_megabytes

A_FOLDER = 100


def fill(root: Path, count: int) -> None:
    for number in range(count):
        if not number % A_FOLDER:
            (folder := root / f"H25-{number // A_FOLDER:05}").mkdir()
        (file := folder / f"field-{number % A_FOLDER}.jpg").touch()
        os.utime(file, (1.7e9, 1.7e9))


def report(title: str, action) -> object:
    start, cpu = time.perf_counter(), time.process_time()
    result = action()
    print(f"{title}: {time.perf_counter() - start:.1f} s ({time.process_time() - cpu:.1f} s of CPU)")
    return result


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as camera:
        os.environ.update(WBC_DATA_DIR=data, DATABASE_URL="", DJANGO_SETTINGS_MODULE="wbcportal.settings")
        django.setup()
        from wbcportal.intake.watching import Watcher
        from wbcportal.ops.installation import migrate

        migrate()
        fill(Path(camera), int(sys.argv[1]) if sys.argv[1:] else 100_000)
        report("The first start", lambda: Watcher(Path(camera)))
        watcher = report("A later start", lambda: Watcher(Path(camera)))
        assert not report("One look at the folder", watcher.poll)
        print(f"At most {peak_megabytes():.0f} MB")
