"""The machine's flag, the reviewer's decision and the signed report: three records, none ever changed."""

import json
from typing import Any

from django.db import models
from django.utils import timezone

from wbcportal.audit.models import AppendOnly
from wbcportal.smears.models.orders import Patient, Smear


class Ground(models.TextChoices):
    """Why a smear is referred to a pathologist."""

    AML_SUSPECTED = "aml_suspected", "AML suspected"
    BLASTS_SEEN = "blasts_seen", "Blasts seen"
    APL = "apl", "Exclude APL now"
    ABNORMAL_LYMPHOCYTES = "abnormal_lymphocytes", "Abnormal lymphocytes"
    LYMPHOCYTOSIS = "lymphocytosis", "New lymphocytosis"
    DOUBTFUL_CELL = "doubtful_cell", "A possible blast could not be classified"
    ASKED = "asked", "Referred by a reviewer"


class Verdict(models.TextChoices):
    CONFIRM = "confirm"
    OVERRULE = "overrule"


class Stage(models.TextChoices):
    """What a version of a report is."""

    PRELIMINARY = "preliminary"
    FINAL = "final"
    AMENDED = "amended"
    RETRACTED = "retracted"


CONCLUSIVE = (Stage.FINAL, Stage.AMENDED)


class Ending(models.TextChoices):
    SIGNED = "signed"
    ABANDONED = "abandoned"
    RETRACTED = "retracted"


class Amendments(models.Manager["Amendment"]):
    def under_way(self) -> "Amendment | None":
        return self.filter(ending="").first()


class Amendment(models.Model):
    """A pathologist's work on the next version of a signed report."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="amendments")
    reason = models.TextField()
    by = models.CharField(max_length=150)
    begun_at = models.DateTimeField(default=timezone.now)
    before = models.TextField()  # as JSON, what to put back if it is abandoned
    ending = models.CharField(max_length=10, choices=Ending, blank=True)

    objects = Amendments()

    def __str__(self) -> str:
        return f"amendment {self.pk}"


class Flags(models.Manager["Flag"]):
    def get_queryset(self) -> models.QuerySet["Flag"]:
        """A flag that was raised within an amendment goes when a pathologist abandons that."""
        return super().get_queryset().exclude(amendment__ending=Ending.ABANDONED)


class Flag(AppendOnly):
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="raised")
    ground = models.CharField(max_length=24, choices=Ground)
    by = models.CharField(max_length=150)  # a user name, or `trail.ANALYSIS`
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)
    amendment = models.ForeignKey(Amendment, models.PROTECT, null=True, related_name="+")

    objects = Flags()

    def __str__(self) -> str:
        return f"flag {self.pk}"


class FirstSignature(AppendOnly):
    """The first of the two that a site may require. It counts only while the smear is at its revision."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="first_signatures")
    revision = models.PositiveIntegerField()
    verdict = models.CharField(max_length=8, choices=Verdict, blank=True)
    apl_verdict = models.CharField(max_length=8, choices=Verdict, blank=True)
    comment = models.TextField()
    signature = models.JSONField()  # as a snapshot holds one

    def __str__(self) -> str:
        return f"first signature {self.pk}"


class Report(AppendOnly):
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="reports")
    version = models.PositiveSmallIntegerField()
    status = models.CharField(max_length=12, choices=Stage, default=Stage.FINAL)
    snapshot = models.TextField()  # canonical JSON
    sha256 = models.CharField(max_length=64)
    signed_by = models.CharField(max_length=150)
    signed_at = models.DateTimeField()

    # Copied from the snapshot.
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="reports")
    age = models.PositiveSmallIntegerField(null=True)
    sex = models.CharField(max_length=1)
    collected_at = models.DateTimeField(db_index=True)
    priority = models.CharField(max_length=8)
    turnaround = models.DurationField()  # from registration to the final signature, which no amendment moves
    method = models.CharField(max_length=20)
    model = models.CharField(max_length=200, blank=True)
    flag = models.CharField(max_length=16)  # the AML flag as it stood before the signature
    verdict = models.CharField(max_length=8, choices=Verdict, blank=True)  # on that flag
    conclusion = models.CharField(max_length=16)
    apl = models.BooleanField()  # raised and confirmed
    counts = models.JSONField()
    unknown = models.JSONField()  # the classes that the method cannot see
    wbc = models.FloatField(null=True)
    wbc_corrected = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["smear", "version"], name="one_report_a_version")]

    def __str__(self) -> str:
        return f"report {self.pk}"

    @property
    def content(self) -> dict[str, Any]:
        return json.loads(self.snapshot)


class Decision(AppendOnly):
    flag = models.ForeignKey(Flag, models.PROTECT, related_name="decisions")
    report = models.ForeignKey(Report, models.PROTECT, related_name="decisions")
    verdict = models.CharField(max_length=8, choices=Verdict)
    reason = models.TextField()
    by = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"decision {self.pk}"
