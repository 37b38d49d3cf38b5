"""The common ground of the commands that act on one user."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from wbcportal.accounts.models import User
from wbcportal.ops import asking, installation
from wbcportal.ops.command import PortalCommand


class UserCommand(PortalCommand):
    sets_password = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the user name")
        if self.sets_password:
            parser.add_argument(
                "--password-stdin",
                action="store_true",
                help="read the password from standard input, rather than print a one-time link",
            )

    def handle(self, **options: Any) -> None:
        installation.prepare()
        if settings.DEMO:
            self.stderr.write("This acts on the demo.", style_func=str)
        password = asking.piped(new=True) if options.get("password_stdin") else None
        user = self.act(options, password)
        if self.sets_password and password is None:
            self.stdout.write(f"{user} chooses a password at this link. It works once, within three days:")
            self.stdout.write(installation.password_link(user))

    def act(self, options: dict[str, Any], password: str | None) -> User:
        raise NotImplementedError

    def existing(self, name: str) -> User:
        try:
            return User.objects.get_by_natural_key(name)
        except User.DoesNotExist:
            raise CommandError(f"There is no user named {name}.") from None
