from argparse import ArgumentParser
from typing import Any

from wbcportal.accounts.actions import add_user
from wbcportal.accounts.models import Role, User
from wbcportal.audit.trail import COMMAND_LINE
from wbcportal.ops.user_command import UserCommand


class Command(UserCommand):
    help = "Adds a user, and prints a one-time link at which they choose their password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--role", action="append", required=True, choices=Role.values, help="may be repeated")
        parser.add_argument("--full-name", default="", metavar="TEXT", help="printed on the reports that they sign")

    def act(self, options: dict[str, Any], password: str | None) -> User:
        user = add_user(options["name"], options["role"], password, full_name=options["full_name"], by=COMMAND_LINE)
        self.stdout.write(f"Added {user} ({user.role_names}).")
        return user
