from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from wbcportal.inspection.verifying import verify
from wbcportal.ops import installation


class Command(BaseCommand):
    help = "Checks the audit trail, the signed reports and the stored files. It exits 1 on a fault."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="check the demo, not the laboratory's data")

    def handle(self, **options: Any) -> None:
        if installation.is_empty():
            raise CommandError(f"There is nothing to check: the database is empty (data folder: {settings.DATA_DIR}).")
        installation.migrate()
        found = verify()
        for line in [*found.faults, *found.notes]:
            self.stdout.write(line)
        checked = ", ".join(f"{things}: {count:,}" for things, count in found.counts.items())
        self.stdout.write(f"Checked{' in the demo' * settings.DEMO} {checked}.")
        if found.faults:
            raise CommandError(f"Faults found: {len(found.faults):,}.")
        self.stdout.write("No fault found.")
