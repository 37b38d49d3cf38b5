"""What every command needs of the installation: an up-to-date database, its key, and the portal's address."""

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.urls import reverse
from filelock import FileLock

from wbcportal.accounts import actions
from wbcportal.accounts.models import User
from wbcportal.audit import chain
from wbcportal.audit.seals import KeyFault
from wbcportal.ops import upgrades

LAST_ADDRESS = settings.DATA_DIR / "address"
DEFAULT_PORT = 8000


def prepare() -> None:
    migrate()
    try:
        chain.key()
    except KeyFault as fault:
        raise CommandError(str(fault)) from None


def is_empty() -> bool:
    _connect()
    return not connection.introspection.table_names()


def _connect() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise CommandError(f"Cannot open the database: {error}") from None


def migrate() -> None:
    _connect()
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        if upgrades.is_pending():
            upgrades.copy_database()
            try:
                call_command("migrate", verbosity=0, skip_checks=True)
            except KeyFault as fault:
                raise CommandError(str(fault)) from None


def address() -> str:
    last = LAST_ADDRESS.read_text() if LAST_ADDRESS.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"
    return settings.PUBLIC_URL or last


def first_user_link() -> str:
    return address() + reverse("first-user", args=[actions.first_user_key()])


def password_link(user: User) -> str:
    return actions.password_link(user, address())
