"""Findings that must be phoned, and each attempt to phone them."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from wbcportal.audit.models import AppendOnly
from wbcportal.smears.models.orders import Patient, Smear


class Topic(models.TextChoices):
    APL = "apl"
    BLASTS = "blasts"
    LOW_WBC = "low_wbc"
    HIGH_WBC = "high_wbc"
    LOW_ANC = "low_anc"
    CORRECTION = "correction"  # something that was phoned or reported does not hold


class Closure(models.TextChoices):
    READ_BACK = "read_back", "Phoned and read back"
    PHONED_BEFORE = "phoned_before", "Already phoned"
    WITHDRAWN = "withdrawn", "No longer applies"
    GIVEN_UP = "given_up", "Given up"


class Calls(models.QuerySet["Call"]):
    def open(self) -> "Calls":
        return self.filter(closed_at=None)


class Call(models.Model):
    """One finding to phone. The smears that have some are `Smear.objects.filter(Call.waiting())`."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="calls")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")  # whose doctor: the smear may move on
    topic = models.CharField(max_length=12, choices=Topic)
    about = models.TextField()
    grave = models.BooleanField(default=False)  # a call about a few blasts does not stand in for one about AML
    opened_at = models.DateTimeField(default=timezone.now)
    acknowledged_by = models.CharField(max_length=150, blank=True)
    closed_at = models.DateTimeField(null=True)
    closure = models.CharField(max_length=14, choices=Closure, blank=True)
    note = models.TextField(blank=True)  # on the closure

    objects = Calls.as_manager()

    class Meta:
        indexes = [models.Index(fields=["smear"], condition=models.Q(closed_at=None), name="open_calls")]

    def __str__(self) -> str:
        return f"call {self.pk}"

    @classmethod
    def waiting(cls) -> models.Q:
        return models.Q(pk__in=cls.objects.open().values("smear"))


class Attempt(AppendOnly):
    """A telephone call that was made, whether or not anyone answered."""

    id = models.UUIDField(primary_key=True, default=uuid4)  # its sender may choose it, so that a retry adds nothing
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="attempts")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    calls = models.ManyToManyField(Call, related_name="attempts")
    about = models.TextField()  # as the findings stood then
    at = models.DateTimeField()
    caller = models.CharField(max_length=150)
    recipient = models.CharField(max_length=200)
    reached = models.BooleanField()
    read_back = models.BooleanField()
    note = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"attempt {self.pk}"
