"""What the portal's commands share: `--demo`, a short help, and a sentence in the place of a traceback."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from analysis.datasets import DatasetError
from wbcportal.audit.seals import KeyFault
from wbcportal.backup.folder import BackupFault

FAULTS = (CommandError, ValidationError, BackupFault, DatasetError, KeyFault, OSError, OperationalError)
DJANGOS_OPTIONS = {
    "--version",
    "--verbosity",
    "--settings",
    "--pythonpath",
    "--traceback",
    "--no-color",
    "--force-color",
}


class PortalCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = DJANGOS_OPTIONS
    demo_help = "act on the demo, not on the laboratory's data"
    typed_as = ""  # unless a program calls it

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        # `--demo` chooses the data folder before this parser runs, so it must be spelt out.
        parser = super().create_parser(prog_name, subcommand, allow_abbrev=False, **options)
        parser.add_argument("--demo", action="store_true", help=self.demo_help)
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        self.typed_as = " ".join(argv[:2])
        super().run_from_argv(argv)

    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().execute(*arguments, **options)
        except FAULTS as fault:
            if self.typed_as and not options["traceback"]:
                raise SystemExit(f"{self.typed_as}: {_in_words(fault)}") from None
            raise CommandError(_in_words(fault)) from fault


def _in_words(fault: Exception) -> str:
    if isinstance(fault, ValidationError):
        return " ".join(fault.messages)
    if isinstance(fault, OperationalError):
        return f"Cannot use the database: {fault}"
    if isinstance(fault, OSError) and fault.strerror:
        return f"Cannot use {fault.filename}: {fault.strerror}" if fault.filename else fault.strerror
    return str(fault)
