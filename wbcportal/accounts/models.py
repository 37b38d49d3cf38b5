from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models


class Role(models.TextChoices):
    STAFF = "staff", "Lab staff"
    PATHOLOGIST = "pathologist"
    ADMIN = "admin"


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
    roles = models.JSONField(default=list)
    is_active = models.BooleanField(default=True)

    objects = Users()
    USERNAME_FIELD = "username"

    @classmethod
    def normalize_username(cls, username: str) -> str:
        return super().normalize_username(username).casefold()

    @property
    def name(self) -> str:
        return self.full_name or self.username

    @property
    def role_names(self) -> str:
        return ", ".join(Role(role).label for role in self.roles)
