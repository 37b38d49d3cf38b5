import json

from django.db import models
from django.utils import timezone


class AppendOnly(models.Model):
    """A table whose rows the database itself refuses to change or delete (see `triggers`)."""

    class Meta:
        abstract = True


class Event(AppendOnly):
    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=40, db_index=True)
    smear = models.BigIntegerField(null=True, db_index=True)
    summary = models.TextField()
    # Canonical JSON as text, since PostgreSQL's jsonb would rewrite it.
    before = models.TextField(blank=True)
    after = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    follows = models.TextField(blank=True)  # links to the events that ended the chain before it (see `chain`)
    seal = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.actor}: {self.action}"

    @property
    def changes(self) -> list[dict[str, str]]:
        """What the event changed, as a row of text for each value."""
        before, after = json.loads(self.before or "{}"), json.loads(self.after or "{}")
        return [
            {"name": name.replace("_", " "), "before": _text(was), "after": _text(now)}
            for name in before | after
            if (was := before.get(name)) != (now := after.get(name)) and (was or now != "")
        ]


class End(models.Model):
    """An event that no later one follows yet."""

    link = models.CharField(max_length=100)

    def __str__(self) -> str:
        return self.link


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
