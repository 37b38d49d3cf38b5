"""What every signature needs: the password again, and a smear that is still as the signer saw it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.http import HttpRequest

from wbcportal.accounts.models import User
from wbcportal.accounts.sign_ins import confirm_password
from wbcportal.audit import trail
from wbcportal.smears.changes import Conflict, locked
from wbcportal.smears.models import Smear


@dataclass(frozen=True)
class Signer:
    user: User
    password: str
    revision: int  # of the smear, as they saw it
    request: HttpRequest  # so that wrong passwords count towards the lock-out


@contextmanager
def attesting(smear: Smear, signer: Signer, check: Callable[[Smear, User], None]) -> Iterator[Smear]:
    """Gives the locked smear. `check` raises unless the person may sign it as it stands."""
    user = signer.user

    def check_as_seen(smear: Smear) -> None:
        check(smear, user)
        if signer.revision != smear.revision:
            raise Conflict("The smear has changed since you saw it. Look at it again before you sign.")

    try:
        check_as_seen(smear)
        confirm_password(signer.request, user, signer.password)
        with locked(smear.pk) as current:
            check_as_seen(current)
            yield current
    except (Conflict, ValidationError) as refusal:
        why = " ".join(getattr(refusal, "messages", [str(refusal)]))
        trail.record(user, "signature.refused", "Was refused a signature", smear=smear.pk, reason=why)
        raise
