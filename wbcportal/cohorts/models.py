from datetime import timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from wbcportal.smears.models import Patient
from wbcportal.smears.search import STANDING

EXPORT_JOB = "export"
KEPT = timedelta(days=7)  # an export's file


class PatientList(models.Model):
    """The patients of a pasted list, so that a filter can name them without their record numbers."""

    patients = models.ManyToManyField(Patient, related_name="+")

    def __str__(self) -> str:
        return f"list {self.pk}"

    def standing(self) -> models.QuerySet[Patient, Any]:
        """Their ids, with a merged record's replaced."""
        return self.patients.values(standing=STANDING).distinct()


class Cohort(models.Model):
    """Saved filters. Smears that are signed later join it if they fit."""

    name = models.CharField(max_length=100, unique=True, error_messages={"unique": "A cohort has that name already."})
    filters = models.JSONField(blank=True)
    by = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"cohort {self.pk}"


class StudyId(models.Model):
    """A patient's random name in one cohort's exports."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="+")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    code = models.CharField(max_length=17)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cohort", "patient"], name="one_study_id")]

    def __str__(self) -> str:
        return f"study id {self.pk}"


class Kind(models.TextChoices):
    CSV = "csv", "Table, CSV"
    XLSX = "xlsx", "Table, XLSX"
    IMAGES = "images", "Cell images, ZIP"


class Export(models.Model):
    """A file that a worker makes."""

    kind = models.CharField(max_length=6, choices=Kind)
    filters = models.JSONField()
    reason = models.TextField(blank=True)  # given only for an identified one
    user = models.CharField(max_length=150)
    asked_at = models.DateTimeField(default=timezone.now)
    total = models.PositiveIntegerField()  # smears
    done = models.PositiveIntegerField(default=0)
    file = models.FileField(max_length=200, blank=True)

    def __str__(self) -> str:
        return f"export {self.pk}"

    @property
    def identified(self) -> bool:
        return bool(self.reason)

    @property
    def file_name(self) -> str:
        suffix = "zip" if self.kind == Kind.IMAGES else self.kind
        return f"cohort-{'identified-' * self.identified}{self.pk}.{suffix}"
