from django.db import models
from django.utils import timezone


class State(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(models.Model):
    """All work of one kind on one subject, for one worker at a time. Work that can be shared has several lanes."""

    kind = models.CharField(max_length=40)
    subject = models.BigIntegerField()
    lane = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=8, choices=State, default=State.DONE)
    priority = models.SmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    again = models.BooleanField(default=False)  # more work came in while it ran
    failures = models.PositiveSmallIntegerField(default=0)  # in a row
    error = models.CharField(max_length=200, blank=True)
    claim = models.UUIDField(null=True)
    claimed_at = models.DateTimeField(null=True)
    worker = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "subject", "lane"], name="one_job_a_lane")]
        indexes = [models.Index(fields=["state", "-priority", "due_at"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class Worker(models.Model):
    """A worker's heartbeat."""

    name = models.CharField(max_length=64, primary_key=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
