"""Puts every sign-in, sign-out and wrong password on the audit trail."""

from typing import Any

from django.contrib.auth import signals
from django.dispatch import receiver
from django.http import HttpRequest

from wbcportal.accounts.models import User
from wbcportal.audit import trail


def attempted_name(request: HttpRequest | None, credentials: dict[str, Any] | None) -> str:
    """The user that a password was tried for. An unknown name is not kept: it is often a password."""
    name = User.normalize_username((credentials or {}).get("username") or "")
    return name if User.objects.filter(username=name).exists() else "(unknown)"


@receiver(signals.user_logged_in)
def signed_in(user: User, **signal: Any) -> None:
    trail.record(user, "user.signed_in", "Signed in")


@receiver(signals.user_logged_out)
def signed_out(user: User | None, **signal: Any) -> None:
    if user:
        trail.record(user, "user.signed_out", "Signed out")


@receiver(signals.user_login_failed)
def wrong_password(credentials: dict[str, Any], **signal: Any) -> None:
    trail.record(trail.NOBODY, "user.refused", f"Refused a password for {attempted_name(None, credentials)}")
