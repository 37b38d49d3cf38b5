from typing import Any

from wbcportal.accounts.models import User
from wbcportal.accounts.tokens import issue_token
from wbcportal.audit.trail import COMMAND_LINE
from wbcportal.ops.user_command import UserCommand


class Command(UserCommand):
    help = "Prints a new API token, valid for a year. It is shown only this once."
    sets_password = False

    def act(self, options: dict[str, Any], password: str | None) -> User:
        user = self.existing(options["name"])
        self.stdout.write(issue_token(user, by=COMMAND_LINE))
        return user
