"""What an admin types for the commands: variables, and secrets on standard input."""

import io
import sys

import pytest
from django.core.management import CommandError

from wbcportal.ops import asking, environment


@pytest.mark.filterwarnings("error")  # a warning is printed too
def test_a_wrong_variable_is_named_and_never_quoted(monkeypatch):
    monkeypatch.setenv("WBC_PROXIES", "")
    assert environment.number("WBC_PROXIES", 3) == 3
    monkeypatch.setenv("WBC_PROXIES", "one")
    with pytest.raises(SystemExit, match="WBC_PROXIES must be a whole number"):
        environment.number("WBC_PROXIES", 0)
    monkeypatch.setenv("WBC_URL", "localhost")
    with pytest.raises(SystemExit, match="WBC_URL must be a URL"):
        environment.url("WBC_URL", "https://…")
    for url in ("postgres://me:hid/den@localhost/name", "localhost/hidden", "pg://me:hidden@localhost/name"):
        with pytest.raises(SystemExit, match="DATABASE_URL must be") as refusal:
            environment.database(url)
        assert "hid" not in str(refusal.value)
    assert environment.database("postgres://me:hid%2Fden@localhost/name")["PASSWORD"] == "hid/den"


def test_a_missing_extra_comes_with_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(SystemExit, match=r'-m pip install "wbcportal\[production]"'):
        environment.database("postgres://localhost/name")


def test_a_piped_secret_is_the_one_that_would_be_typed(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeffgrüne Wiese\r\n" + "gr\udc81ne Wiese\n" * 2))
    assert asking.piped(new=True) == "grüne Wiese"
    with pytest.raises(CommandError, match="UTF-8"):
        asking.piped(new=True)
    assert asking.piped(new=False) == "gr\udc81ne Wiese"  # an earlier backup may have it
