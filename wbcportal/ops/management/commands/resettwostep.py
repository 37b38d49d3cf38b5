from typing import Any

from wbcportal.accounts import two_step
from wbcportal.accounts.models import User
from wbcportal.audit.trail import COMMAND_LINE
from wbcportal.ops.user_command import UserCommand


class Command(UserCommand):
    help = "Turns off two-step sign-in for a user who lost their phone and recovery codes, and ends their sessions."
    sets_password = False

    def act(self, options: dict[str, Any], password: str | None) -> User:
        user = self.existing(options["name"])
        two_step.turn_off(user, by=COMMAND_LINE)
        self.stdout.write(f"{user} now signs in with their password alone.")
        return user
