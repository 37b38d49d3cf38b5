from typing import Any

from django.conf import settings
from django.core.management import CommandError

from wbcportal.inspection.verifying import verify
from wbcportal.ops import installation
from wbcportal.ops.command import PortalCommand


class Command(PortalCommand):
    help = "Checks the audit trail, the signed reports and the stored files. It exits 1 on a fault."

    def handle(self, **options: Any) -> None:
        installation.require_data("check")
        installation.migrate()
        found = verify()
        for line in [*found.faults, *found.notes]:
            self.stdout.write(line)
        checked = ", ".join(f"{things}: {count:,}" for things, count in found.counts.items())
        self.stdout.write(f"Checked{' in the demo' * settings.DEMO} {checked}.")
        if found.faults:
            raise CommandError(f"Faults found: {len(found.faults):,}.")
        self.stdout.write("No fault found.")
