"""Changes to users. None has a default password, and nobody can sign up."""

from collections.abc import Collection

from axes.utils import reset as lift_lock_out
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.crypto import salted_hmac
from knox.models import AuthToken

from wbcportal.accounts.models import Role, User
from wbcportal.audit import trail


@transaction.atomic
def add_user(username: str, roles: Collection[str], password: str | None, *, full_name: str = "", by: object) -> User:
    """Without a password the user cannot sign in until they have followed a one-time link."""
    user = User(username=User.normalize_username(username), full_name=full_name, roles=[r for r in Role if r in roles])
    _give_password(user, password)
    user.full_clean()
    user.save()
    trail.record(by, "user.added", f"Added the user {user}", after={"roles": user.roles, "full_name": full_name})
    return user


def first_user_key() -> str:
    """The secret of the link that makes the first user. It opens nothing once a user exists."""
    return salted_hmac("wbcportal.first-user", "", algorithm="sha256").hexdigest()[:40]


@transaction.atomic
def add_first_user(username: str, roles: Collection[str], password: str, *, full_name: str) -> User:
    if User.objects.exists():
        raise PermissionDenied("This link has been used.")
    return add_user(username, roles, password, full_name=full_name, by=trail.NOBODY)


@transaction.atomic
def set_password(user: User, password: str | None, *, by: object) -> None:
    """Also ends the user's sessions and lifts a lock-out. None leaves them with no password."""
    _give_password(user, password)
    user.save(update_fields=["password"])
    lift_lock_out(username=user.username)
    trail.record(by, "user.password", f"{'Set' if password else 'Withdrew'} the password of {user}")


@transaction.atomic
def issue_token(user: User, *, by: object) -> str:
    """Only a hash is stored, so the token can be shown just this once."""
    stored, token = AuthToken.objects.create(user)
    trail.record(by, "user.token", f"Issued an API token to {user}", after={"expires": stored.expiry})
    return token


def _give_password(user: User, password: str | None) -> None:
    if password is not None:
        validate_password(password, user)
    user.set_password(password)
