"""Puts every sign-in, sign-out, wrong password and lock-out on the audit trail."""

from typing import Any

from axes.models import AccessAttempt
from axes.signals import user_locked_out
from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY, authenticate, signals
from django.core.exceptions import ValidationError
from django.db.models import Sum
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.audit import trail


def attempted_name(request: HttpRequest | None, credentials: dict[str, Any] | None) -> str:
    """The user that a password was tried for. An unknown name is not kept: it is often a password."""
    name = User.normalize_username((credentials or {}).get("username") or "")
    return name if User.objects.filter(username=name).exists() else "(unknown)"


def confirm_password(request: HttpRequest, user: User, password: str, field: str = "password") -> None:
    """A wrong one counts towards the lock-out. Call this outside a transaction, so that it stays on record."""
    found = authenticate(request, username=user.username, password=password)
    if not found or found != user:
        raise ValidationError({field: "That is not your password."})
    if found.password != user.password:  # it was stored afresh, in today's form, which would end this session
        user.password = found.password
        if HASH_SESSION_KEY in request.session:
            request.session[HASH_SESSION_KEY] = user.get_session_auth_hash()


def locked_out() -> set[str]:
    """The names of those who are locked out at some address."""
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME)
    counted = recent.values("username", "ip_address").annotate(failures=Sum("failures_since_start"))
    return {str(row["username"]) for row in counted if row["failures"] >= settings.AXES_FAILURE_LIMIT}


@receiver(signals.user_logged_in)
def signed_in(request: HttpRequest, user: User, **signal: Any) -> None:
    trail.record(user, "user.signed_in", "Signed in", after=_origin(request))


@receiver(signals.user_logged_out)
def signed_out(request: HttpRequest, user: User | None, **signal: Any) -> None:
    if user:
        idle = request.session.get("timed_out")
        trail.record(user, "user.signed_out", f"Was signed out after {idle} idle minutes" if idle else "Signed out")


@receiver(signals.user_login_failed)
def wrong_password(request: HttpRequest | None, credentials: dict[str, Any], **signal: Any) -> None:
    what = "a sign-in code" if "code" in credentials else "a password"
    summary = f"Refused {what} for {attempted_name(None, credentials)}"
    trail.record(trail.NOBODY, "user.refused", summary, after=_origin(request))


@receiver(user_locked_out)
def lock_out(request: HttpRequest, username: str, **signal: Any) -> None:
    if getattr(request, "axes_failures_since_start", None):  # and not a further attempt while it lasts
        trail.record(trail.NOBODY, "user.locked_out", f"Locked out {username}, after too many failed attempts")


def _origin(request: HttpRequest | None) -> dict[str, str]:
    return {"network_address": address} if request and (address := request.META.get("REMOTE_ADDR")) else {}
