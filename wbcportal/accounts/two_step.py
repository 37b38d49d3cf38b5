"""Two-step sign-in: after the password, a code from an authenticator app (TOTP), or a recovery code."""

import hashlib
import secrets
import unicodedata
from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from wbcportal.accounts.models import User
from wbcportal.audit import trail

RECOVERY_CODES = 8
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that can be misread as another


class CodeBackend(BaseBackend):
    """The second step alone. As a backend it stands behind the same lock-out as a password."""

    def authenticate(self, request: HttpRequest | None, **given: Any) -> User | None:
        if "code" not in given:
            return None
        with transaction.atomic():  # the lock lets a code work once
            user = User.objects.select_for_update(no_key=True).get(username=given["username"])
            return user if _accepts(user, _plain(given["code"])) else None


def is_on(user: User) -> bool:
    return TOTPDevice.objects.filter(user=user).exists()


def seconds_to_wait(user: User) -> int:
    """Each wrong code doubles the wait before the app's next one is looked at."""
    allowed, why = TOTPDevice.objects.get(user=user).verify_is_allowed()
    return 0 if allowed else int((why["locked_until"] - timezone.now()).total_seconds()) + 1


@transaction.atomic
def turn_on(device: TOTPDevice, code: str) -> list[str]:
    """Saves the device if the code is its own, and ends the user's sessions. Gives the recovery codes, this once."""
    user = device.user
    TOTPDevice.objects.filter(user=user).delete()
    if not device.verify_token(_plain(code)):
        raise ValidationError({"code": "That is not the app's code. Check the phone's clock, and try the next one."})
    codes = [
        "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(4)) for _ in range(RECOVERY_CODES)
    ]
    _save(user, [_hash(_plain(each)) for each in codes])
    trail.record(user, "user.two_step_on", "Turned on two-step sign-in")
    return codes


@transaction.atomic
def turn_off(user: User, *, by: object) -> None:
    """Also ends the user's sessions, one of which may be on the phone that was lost."""
    if TOTPDevice.objects.filter(user=user).delete()[0]:
        _save(user, [])
        trail.record(by, "user.two_step_off", f"Turned off two-step sign-in for {user}")


def _save(user: User, recovery_codes: list[str]) -> None:
    User.objects.filter(pk=user.pk).update(recovery_codes=recovery_codes, sessions_ended=F("sessions_ended") + 1)
    user.refresh_from_db()


def _accepts(user: User, code: str) -> bool:
    device = TOTPDevice.objects.get(user=user)
    if _hash(code) not in user.recovery_codes:
        return device.verify_token(code)
    user.recovery_codes.remove(_hash(code))
    user.save(update_fields=["recovery_codes"])
    device.throttle_reset()
    trail.record(user, "user.recovery_code", "Used a recovery code", after={"codes_left": len(user.recovery_codes)})
    return True


def _plain(code: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", code).casefold()))


def _hash(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
