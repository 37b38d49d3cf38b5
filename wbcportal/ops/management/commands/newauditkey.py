from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from wbcportal.audit import seals, trail
from wbcportal.ops import installation


class Command(BaseCommand):
    help = "Goes on with a new key, after the audit trail's was lost for good. Earlier seals can no longer be checked."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--reason", required=True, help="how it was lost; this goes on the trail")
        parser.add_argument("--demo", action="store_true", help="act on the demo, not on the laboratory's data")

    def handle(self, reason: str, **options: Any) -> None:
        installation.migrate()
        try:
            trail.start_new_key(reason)
        except (ValidationError, seals.KeyFault) as error:
            raise CommandError(" ".join(getattr(error, "messages", [str(error)]))) from None
        self.stdout.write(f"The trail goes on under the key in {seals.where()}. Keep a copy apart from the database.")
