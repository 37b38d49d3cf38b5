"""Changes to users. None has a default password, and nobody can sign up."""

from collections.abc import Collection

from axes.utils import reset as lift_lock_out
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from wbcportal.accounts.models import Role, User
from wbcportal.audit import trail


@transaction.atomic
def add_user(username: str, roles: Collection[str], password: str | None, *, full_name: str = "", by: object) -> User:
    """Without a password the user cannot sign in until they have followed a one-time link."""
    user = User(username=User.normalize_username(username), full_name=full_name, roles=Role.in_order(roles))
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


def password_link(user: User, address: str) -> str:
    """The one-time link at which a user chooses a password. It lasts three days. WBC_URL goes before `address`."""
    path = reverse("choose-password", args=[user.pk, default_token_generator.make_token(user)])
    return (settings.PUBLIC_URL or address.rstrip("/")) + path


def _give_password(user: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise ValidationError({"password": error.messages}) from None
    user.set_password(password)
