from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from filelock import Timeout

from wbcportal.backup import restoring
from wbcportal.backup.folder import find
from wbcportal.ops import asking, folders
from wbcportal.ops.command import PortalCommand
from wbcportal.reports.models import Receiver


class Command(PortalCommand):
    help = "Restores a backup into a portal that has no data, on SQLite or on the PostgreSQL of DATABASE_URL."
    demo_help = "restore into the demo's folder"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="one backup, or a folder of them to take the newest from")
        extent = parser.add_mutually_exclusive_group()
        extent.add_argument("--check", action="store_true", help="only check the backup and the passphrase")
        extent.add_argument("--without-damaged-files", action="store_true", help="leave out images that are not whole")
        ways = parser.add_mutually_exclusive_group()
        ways.add_argument("--passphrase-stdin", action="store_true", help="read the passphrase from standard input")
        ways.add_argument("--passphrase-lost", action="store_true", help="go on under a new audit key")

    def handle(self, folder: Path, **options: Any) -> None:
        backup, passphrase = find(folder.expanduser().resolve()), None
        if (whole := restoring.is_whole_portal(backup)) and not options["passphrase_lost"]:
            passphrase = asking.passphrase("The backup's passphrase: ", stdin=options["passphrase_stdin"])
        if options["check"]:
            restoring.check(backup, passphrase)
            self.stdout.write(f"The backup {backup.path} is whole.")
            return
        try:
            with folders.running_lock(settings.DATA_DIR):
                left_out = restoring.restore(backup, passphrase, every_file=not options["without_damaged_files"])
        except Timeout:
            raise CommandError(f"The portal in {settings.DATA_DIR} is running. Stop it first.") from None
        if not whole:
            self.stdout.write(f"Restored the database alone, as release {backup.manifest['release']} found it.")
            return
        self.stdout.write(f"Restored {backup.path}\n`wbcportal verify` checks it.")
        if left_out:
            self.stdout.write(
                f"Damaged files that were left out: {left_out:,}. `verify` names the smears that lack one."
            )
        if Receiver.current().held:
            self.stdout.write("Nothing goes to the LIS until an admin has checked the outbox, under Settings → LIS.")
        self.stdout.write("This portal makes no nightly backup until you run `wbcportal backup FOLDER --nightly`.")
