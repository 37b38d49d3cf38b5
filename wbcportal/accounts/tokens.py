"""API tokens. Only a hash is stored, so a token can be shown just once."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from knox.models import AuthToken

from wbcportal.accounts.models import TokenPurpose, User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail

MOST_DAYS = 365


@transaction.atomic
def issue_token(user: User, *, purpose: str = "", days: int = MOST_DAYS, by: object) -> str:
    if not user.is_active:
        raise ValidationError(f"{user} is disabled.")
    if not 1 <= days <= MOST_DAYS:
        raise ValidationError({"days": f"A token lasts from 1 to {MOST_DAYS} days."})
    stored, token = AuthToken.objects.create(user, timedelta(days=days))
    TokenPurpose.objects.create(token=stored, text=purpose)
    trail.record(by, "user.token", f"Issued an API token to {user}", after=_described(live().get(pk=stored.pk)))
    return token


def live() -> QuerySet[AuthToken]:
    """Each is known by its `token_key`, which is the token's first few characters."""
    return AuthToken.objects.filter(expiry__gt=timezone.now()).annotate(text=F("purpose__text")).order_by("created")


@transaction.atomic
def revoke(token: AuthToken, *, by: User) -> None:
    """`token` is one of `live`."""
    if token.user != by:
        require(by, Act.USERS)
    trail.record(by, "user.token_revoked", f"Revoked an API token of {token.user}", after=_described(token))
    token.delete()


def revoke_all(user: User, *, by: User) -> None:
    for token in live().filter(user=user):
        revoke(token, by=by)


def _described(token: AuthToken) -> dict[str, object]:
    return {"begins": token.token_key[:6], "purpose": token.text, "expires": token.expiry}
