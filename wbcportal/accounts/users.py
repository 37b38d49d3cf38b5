"""What an admin does to users. Nobody is deleted, since signatures and the audit trail name them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from axes.utils import reset as lift_lock_out
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from wbcportal.accounts import actions, tokens, two_step
from wbcportal.accounts.models import Role, User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail


def invite(*, username: str, roles: Collection[str], full_name: str = "", by: User) -> User:
    """They choose a password at `actions.password_link`."""
    with _administering(by):
        return actions.add_user(username, roles, None, full_name=full_name, by=by)


def change(user: User, values: Mapping[str, Any], *, by: User) -> User:
    """Sets `full_name`, `roles` or `is_active`. Disabling ends the user's sessions, tokens and link for good."""
    with _administering(by):
        user.refresh_from_db()
        if "roles" in values:
            values = {**values, "roles": Role.in_order(values["roles"])}
        before, after = trail.assign(user, values)
        if user == by and after.keys() & {"roles", "is_active"}:
            raise PermissionDenied("You cannot change your own roles or disable yourself. Another admin can.")
        user.clean_fields()
        if after.get("is_active") is False:
            user.sessions_ended += 1
            if not user.has_usable_password():
                user.set_unusable_password()  # a new one, which no earlier link fits
            tokens.revoke_all(user, by=by)
        user.save()
        if after:
            verb = {True: "Enabled", False: "Disabled", None: "Changed"}[after.get("is_active")]
            trail.record(by, f"user.{verb.lower()}", f"{verb} the user {user}", before=before, after=after)
    return user


def reset_password(user: User, *, by: User) -> None:
    """The old password stops working, and the user chooses another at `actions.password_link`."""
    with _administering(by, other=user):
        if not user.is_active:
            raise ValidationError(f"{user} is disabled. Enable them first.")
        actions.set_password(user, None, by=by)


def reset_two_step(user: User, *, by: User) -> None:
    with _administering(by, other=user):
        two_step.turn_off(user, by=by)


def unlock(user: User, *, by: User) -> None:
    with _administering(by, other=user):
        if lift_lock_out(username=user.username):
            trail.record(by, "user.unlocked", f"Lifted the lock-out of {user}")


@contextmanager
def _administering(by: User, other: User | None = None) -> Iterator[None]:
    """Admins take turns, and each must still be one. So of two who remove each other, one is left."""
    with transaction.atomic():
        everyone = User.objects.select_for_update(no_key=True).order_by("pk").in_bulk()
        require(everyone[by.pk], Act.USERS)
        if other == by:
            raise PermissionDenied("You cannot do this to your own account. Another admin can.")
        yield
