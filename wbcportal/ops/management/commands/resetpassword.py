from typing import Any

from wbcportal.accounts.actions import set_password
from wbcportal.accounts.models import User
from wbcportal.audit.trail import COMMAND_LINE
from wbcportal.ops.user_command import UserCommand


class Command(UserCommand):
    help = "Replaces a lost password, ends the user's sessions and lifts a lock-out."

    def act(self, options: dict[str, Any], password: str | None) -> User:
        user = self.existing(options["name"])
        set_password(user, password, by=COMMAND_LINE)
        self.stdout.write(f"The old password of {user} no longer works.")
        return user
