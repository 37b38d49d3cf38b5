"""What every command needs of the installation: an up-to-date database, its key, and the portal's address."""

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.urls import reverse
from filelock import FileLock

from wbcportal.accounts import actions
from wbcportal.accounts.models import User
from wbcportal.audit import chain
from wbcportal.ops import upgrades

LAST_ADDRESS = settings.DATA_DIR / "address"
DEFAULT_PORT = 8000


def prepare() -> None:
    migrate()
    chain.key()


def require_data(purpose: str) -> None:
    if not connection.introspection.table_names():
        raise CommandError(f"There is nothing to {purpose}: the database is empty (data folder: {settings.DATA_DIR}).")


def migrate() -> None:
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        if upgrades.is_pending():
            upgrades.copy_database()
            call_command("migrate", verbosity=0, skip_checks=True)


def note_address(url: str) -> None:
    LAST_ADDRESS.write_text(url, encoding="utf-8")


def address() -> str:
    last = LAST_ADDRESS.read_text(encoding="utf-8") if LAST_ADDRESS.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"
    return settings.PUBLIC_URL or last


def first_user_link() -> str:
    return address() + reverse("first-user", args=[actions.first_user_key()])


def password_link(user: User) -> str:
    return actions.password_link(user, address())
