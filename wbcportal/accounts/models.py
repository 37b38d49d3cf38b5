from collections.abc import Collection

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from knox.models import AuthToken


class Role(models.TextChoices):
    STAFF = "staff", "Lab staff"
    PATHOLOGIST = "pathologist"
    ADMIN = "admin"

    @classmethod
    def in_order(cls, roles: Collection[str]) -> list[str]:
        return [role for role in cls.values if role in roles]


class Users(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=User.normalize_username(username or ""))


class User(AbstractBaseUser):
    """Roles are all the rights there are: there is no superuser."""

    username = models.CharField(
        "user name",
        max_length=150,
        unique=True,
        validators=[UnicodeUsernameValidator()],
        error_messages={"unique": "That user name is taken."},
    )
    full_name = models.CharField(max_length=150, blank=True, help_text="Printed on the reports that you sign.")
    roles = models.JSONField(default=list, error_messages={"blank": "Choose at least one role."})
    is_active = models.BooleanField(default=True)
    sessions_ended = models.PositiveIntegerField(default=0)  # how often; a session from before the last time is dead
    recovery_codes = models.JSONField(default=list, blank=True)  # the hashes of those not yet used

    objects = Users()
    USERNAME_FIELD = "username"

    @classmethod
    def normalize_username(cls, username: str) -> str:
        return super().normalize_username(username).casefold()

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}{self.sessions_ended or ''}"

    @property
    def name(self) -> str:
        return self.full_name or self.username

    @property
    def role_names(self) -> str:
        return ", ".join(Role(role).label for role in self.roles)


class TokenPurpose(models.Model):
    token = models.OneToOneField(AuthToken, models.CASCADE, related_name="purpose")
    text = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return self.text
