"""Getting a password or a passphrase, which never stands on a command line."""

import sys
from getpass import getpass

from django.core.management import CommandError


def piped(*, new: bool) -> str:
    """Bytes in some code page would make a secret that nobody can type."""
    line = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")  # PowerShell may put that mark first
    if new and any("\udc80" <= character <= "\udcff" for character in line):
        raise CommandError("Standard input must be in UTF-8.")
    return line


def passphrase(prompt: str, *, stdin: bool, new: bool = False) -> str:
    if stdin:
        return piped(new=new)
    if not sys.stdin.isatty():
        raise CommandError("This needs the backups' passphrase. Run it in a terminal, or add --passphrase-stdin.")
    typed = getpass(prompt)
    if new and getpass("Once more: ") != typed:
        raise CommandError("The two differ.")
    return typed
