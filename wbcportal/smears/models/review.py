"""What reviewers add to a smear besides labels."""

from django.db import models
from django.utils import timezone

from wbcportal.smears.models.cells import Cell, labels
from wbcportal.smears.models.orders import Smear


class Edit(models.Model):
    """An edit that has been applied, under the id that its sender chose, so that a retry changes nothing."""

    id = models.UUIDField(primary_key=True)
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="edits")
    digest = models.CharField(max_length=64)  # of what it asked for
    revision = models.PositiveIntegerField(default=0)  # of the smear, once it was applied
    cells = models.JSONField(default=list)  # the ids of those that it changed

    def __str__(self) -> str:
        return f"edit {self.pk}"


class Observation(models.Model):
    """One thing that a reviewer says of the whole smear. `smears.observations` lists the names and their values."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="observations")
    name = models.CharField(max_length=64)
    value = models.JSONField(null=True)  # null once it is withdrawn
    version = models.PositiveIntegerField(default=0)
    by = models.CharField(max_length=150)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["smear", "name"], name="one_observation_a_name")]

    def __str__(self) -> str:
        return f"observation {self.pk}"


class Reference(models.Model):
    """A cell of a signed smear, pinned as the site's example of its class."""

    cell = models.OneToOneField(Cell, models.PROTECT, primary_key=True, related_name="+")
    label = models.CharField(max_length=24, choices=labels)
    by = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"reference {self.pk}"


class Visit(models.Model):
    """When someone last had a smear's page open."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="+")
    user = models.CharField(max_length=150)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["smear", "user"], name="one_visit_a_user")]

    def __str__(self) -> str:
        return f"visit {self.pk}"
