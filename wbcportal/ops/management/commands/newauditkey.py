from argparse import ArgumentParser
from typing import Any

from wbcportal.audit import seals, trail
from wbcportal.ops import installation
from wbcportal.ops.command import PortalCommand


class Command(PortalCommand):
    help = "Goes on with a new key, after the audit trail's was lost for good. Earlier seals can no longer be checked."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--reason", required=True, metavar="TEXT", help="how it was lost; this goes on the trail")

    def handle(self, reason: str, **options: Any) -> None:
        installation.migrate()
        trail.start_new_key(reason)
        self.stdout.write(f"The trail goes on under the key in {seals.where()}. Keep a copy apart from the database.")
