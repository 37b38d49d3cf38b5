from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from wbcportal.audit.trail import COMMAND_LINE
from wbcportal.backup import keys, making, nightly
from wbcportal.ops import asking, installation, upgrades
from wbcportal.ops.command import PortalCommand


class Command(PortalCommand):
    help = "Backs up the database, the stored files and the keys. The portal may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", nargs="?", type=Path, help="on another disk (default: the nightly backups')")
        nights = parser.add_mutually_exclusive_group()
        nights.add_argument("--nightly", action="store_true", help="from now on, also back up there every night")
        nights.add_argument("--end-nightly", action="store_true", help="only end the nightly backups")
        parser.add_argument("--new-passphrase", action="store_true", help="for this and later backups")
        parser.add_argument("--passphrase-stdin", action="store_true", help="read a new passphrase from standard input")

    def handle(self, folder: Path | None, **options: Any) -> None:
        installation.require_data("back up")
        if upgrades.is_pending("audit"):  # the other tables are backed up at whatever release they are
            installation.prepare()
        if options["end_nightly"]:
            nightly.name_folder(None, by=COMMAND_LINE)
            self.stdout.write("No more nightly backups will be made.")
            return
        place = folder.expanduser().resolve() if folder else nightly.planned_folder()
        making.prepare(place)  # before anyone is asked to think of a passphrase
        lock = self.lock(options["new_passphrase"], options["passphrase_stdin"])
        backup = making.back_up(place, lock, by=COMMAND_LINE)
        nightly.keep(lock=lock)
        if options["nightly"]:
            nightly.name_folder(place, by=COMMAND_LINE)
        facts = backup.manifest
        self.stdout.write(
            f"Backed up{' the demo:' * settings.DEMO} {sum(facts['rows'].values()):,} rows and {facts['files']:,} "
            f"files ({facts['copied']:,} of them new) to {backup.path}\n"
            "The keys are encrypted. The records and images are not: keep this folder as safe as the portal."
        )
        if named := nightly.plan().get("folder"):
            self.stdout.write(f"A backup goes to {named} every night at {nightly.AT:%H:%M}.")
        else:
            self.stdout.write("Add --nightly to have this done every night.")
        if facts["missing"]:
            raise CommandError(f"It lacks {facts['missing']:,} files that the store has lost. Run `wbcportal verify`.")

    def lock(self, new: bool, stdin: bool) -> keys.Lock:
        if not (new or stdin) and (kept := nightly.plan().get("lock")):
            return kept
        prompt = "Choose the passphrase that a restore will ask for, and keep it away from this computer: "
        return keys.new_lock(asking.passphrase(prompt, stdin=stdin, new=True))
