from django.db import models
from django.utils import timezone

from wbcportal.accounts.models import User


class KeyedCall(models.Model):
    """A call that came with an Idempotency-Key, and its answer."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200)
    digest = models.CharField(max_length=64)  # of what it asked for
    at = models.DateTimeField(default=timezone.now, db_index=True)
    status = models.PositiveSmallIntegerField(null=True)  # null until it has succeeded
    answer = models.TextField(blank=True)  # JSON

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_call_a_key")]

    def __str__(self) -> str:
        return f"call {self.pk}"
