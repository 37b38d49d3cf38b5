import hashlib
import os
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import CommandError
from django.db import Error, close_old_connections
from filelock import FileLock, Timeout

from wbcportal.intake import watching
from wbcportal.intake.models import Watch
from wbcportal.intake.watching import QUIET, SETTLE, Watcher
from wbcportal.jobs.sweeper import pulse
from wbcportal.ops import installation
from wbcportal.ops.command import PortalCommand

REST = 5  # times as long as a look at the folder takes, so that a huge one does not keep its share busy


class Command(PortalCommand):
    help = "Takes in the images of a camera's export folder, which has a subfolder for each accession. It only reads."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR", help="on this computer, or a mounted share")
        parser.add_argument(
            "--quiet",
            type=float,
            default=QUIET,
            metavar="SECONDS",
            help="how long a subfolder must get no new file before its smear can be signed (default: %(default)g)",
        )
        parser.add_argument("--forget", action="store_true", help="stop warning that this folder is not watched")

    def handle(self, folder: Path, quiet: float, forget: bool, **options: Any) -> None:
        root, data = folder.resolve(), settings.DATA_DIR.resolve()
        if data.is_relative_to(root) or root.is_relative_to(data / "files"):
            raise CommandError(f"{folder} overlaps the portal's own data folder. Name the camera's export folder.")
        if not SETTLE <= quiet <= 86_400:
            raise CommandError(f"--quiet takes {SETTLE:g} to 86400 seconds.")
        installation.prepare()
        try:
            lock = FileLock(data / f"watch-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.lock", timeout=0)
            lock.acquire()
            if forget:
                self.forget(Watch.of(root))
                return
            watcher = Watcher(root, quiet)
        except Timeout:
            raise CommandError(f"{folder} is being watched already.") from None
        except OSError as error:
            raise CommandError(f"Cannot read {folder}: {error.strerror}.") from None
        if old := sum(map(len, watcher.memory.old.values())):
            self.stdout.write(f"Old files that are left alone, unless an open order has their accession: {old:,}.")
        self.stdout.write(f"Watching {root}{' for the demo' * settings.DEMO}. Stop with Ctrl-C.")
        with suppress(KeyboardInterrupt):
            self.watch(watcher)
        self.stdout.write("Stopped. The worklist will soon warn of that, unless you run this again, or with --forget.")

    def forget(self, watch: Watch) -> None:
        if not watch.pk:
            raise CommandError(f"{watch.path} was never watched. Settings → Status names those that have stopped.")
        watching.forget(watch)
        self.stdout.write(f"{watch.path} is no longer expected to be watched.")

    def watch(self, watcher: Watcher) -> NoReturn:
        told: set[str] = set()
        while True:
            fates = None
            try:
                close_old_connections()
                fates, troubles = watcher.poll(), watcher.troubles
                pulse()
            except OSError as error:
                troubles = {f"The folder cannot be read: {error.strerror}."}
            except Error:
                troubles = {"The database is not answering."}
            for trouble in troubles - told:
                self.stdout.write(f"{trouble} Trying again.")
            told = troubles
            if fates:
                self.stdout.write(", ".join(f"{count} {fate}" for fate, count in fates.items()) + ".")
            time.sleep(0.1 if fates else max(SETTLE / 2, REST * watcher.looking))
