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


class Flag(AppendOnly):
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="raised")
    ground = models.CharField(max_length=24, choices=Ground)
    by = models.CharField(max_length=150)  # a user name, or `trail.ANALYSIS`
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"flag {self.pk}"


class Report(AppendOnly):
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="reports")
    version = models.PositiveSmallIntegerField()
    snapshot = models.TextField()  # canonical JSON
    sha256 = models.CharField(max_length=64)
    signed_by = models.CharField(max_length=150)
    signed_at = models.DateTimeField()

    # What cohorts read, copied from the snapshot.
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="reports")
    age = models.PositiveSmallIntegerField(null=True)
    sex = models.CharField(max_length=1)
    collected_at = models.DateTimeField(db_index=True)
    priority = models.CharField(max_length=8)
    turnaround = models.DurationField()  # from registration to signature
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
