"""What `backup` and `restore` share: asking for the passphrase, and saying what went wrong."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getpass

from django.core.management import CommandError
from django.db import OperationalError

from wbcportal.audit.seals import KeyFault
from wbcportal.backup.folder import BackupFault


def ask(prompt: str, *, stdin: bool, twice: bool = False) -> str:
    if stdin:
        return sys.stdin.readline()
    if not sys.stdin.isatty():
        raise CommandError("This needs the backups' passphrase. Run it in a terminal, or add --passphrase-stdin.")
    typed = getpass(prompt)
    if twice and getpass("Once more: ") != typed:
        raise CommandError("The two differ.")
    return typed


@contextmanager
def plainly() -> Iterator[None]:
    try:
        yield
    except (BackupFault, KeyFault, OSError, OperationalError) as fault:
        raise CommandError(str(fault)) from None
