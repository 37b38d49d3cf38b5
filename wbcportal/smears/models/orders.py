"""Whose blood it is, the specimen, and the methods that were run on it."""

from datetime import date

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from analysis.flags import Aml
from analysis.results import Layout
from wbcportal.audit.models import AppendOnly
from wbcportal.lab.intervals import is_child
from wbcportal.lab.models import Microscope, method_choices


class Sex(models.TextChoices):
    FEMALE = "F"
    MALE = "M"
    UNKNOWN = "U"


class Priority(models.TextChoices):
    ROUTINE = "routine"
    STAT = "stat", "STAT"


class Status(models.TextChoices):
    EMPTY = "empty", "No images"
    ANALYSING = "analysing"
    FAILED = "failed"
    READY = "ready", "To review"
    SIGNED = "signed"
    AMENDING = "amending", "Being amended"
    RETRACTED = "retracted"
    VOID = "void"


OPEN = (Status.EMPTY, Status.ANALYSING, Status.FAILED, Status.READY, Status.AMENDING)
REPORTED = (Status.SIGNED, Status.AMENDING)  # a signed report stands
LAYOUTS = [(Layout.AUTO, "Automatic"), (Layout.FIELDS, "Camera fields"), (Layout.SINGLE_CELLS, "Single-cell exports")]

_GRAMS = "Enter the haemoglobin in g/L, from 21 to 260: 13.5 g/dL is 135 g/L."
_COUNT = "Enter the platelets in ×10⁹/L, from 0 to 5000: 250,000 a µL is 250."
HAEMOGLOBIN = [MinValueValidator(21, _GRAMS), MaxValueValidator(260, _GRAMS)]
PLATELETS = [MinValueValidator(0, _COUNT), MaxValueValidator(5000, _COUNT)]
# The plain details of an order, which no result depends on.
DETAILS = ("requester", "ward", "telephone", "received_at", "clinical_details", "haemoglobin", "platelets")


class Patient(models.Model):
    mrn = models.CharField("record number", max_length=64)
    family_name = models.CharField(max_length=100)
    given_name = models.CharField(max_length=100, blank=True)
    birth_date = models.DateField("date of birth", null=True, blank=True, db_index=True)
    birth_estimated = models.BooleanField("the date of birth is an estimate", default=False)
    sex = models.CharField(max_length=1, choices=Sex, default=Sex.UNKNOWN)
    mrn_key = models.TextField(unique=True, editable=False)
    mrn_bare = models.TextField(default="", db_index=True, editable=False)  # as `search.bare` has it
    search_text = models.TextField(editable=False)
    # The record that stands for this one. That is never a merged one itself.
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, editable=False, related_name="merged")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return f"patient {self.pk}"

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.family_name, self.given_name]))

    def age_on(self, day: date) -> int | None:
        """In whole years."""
        if not (born := self.birth_date):
            return None
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


class Merge(models.Model):
    """Two records of one person, made one. It lists what the duplicate brought, so that it can be undone."""

    duplicate = models.OneToOneField(Patient, models.PROTECT, related_name="merge")
    kept = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    records = models.JSONField()  # the ids of the duplicate and of those that had been merged into it
    smears = models.JSONField()
    calls = models.JSONField()
    reason = models.TextField()
    by = models.CharField(max_length=150)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"merge {self.pk}"


class Smear(models.Model):
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="smears")
    accession = models.CharField(max_length=64)
    accession_key = models.TextField(editable=False)
    collected_at = models.DateTimeField("collected")
    age = models.PositiveSmallIntegerField(null=True, editable=False)  # whole years at collection
    requester = models.CharField(max_length=200, blank=True)
    ward = models.CharField(max_length=100, blank=True)
    telephone = models.CharField("telephone for urgent results", max_length=64, blank=True)
    received_at = models.DateTimeField("received", null=True, blank=True)
    clinical_details = models.CharField(max_length=1000, blank=True)
    haemoglobin = models.FloatField("haemoglobin (g/L)", null=True, blank=True, validators=HAEMOGLOBIN)
    platelets = models.FloatField("platelets (×10⁹/L)", null=True, blank=True, validators=PLATELETS)
    priority = models.CharField(max_length=8, choices=Priority, default=Priority.ROUTINE)
    wbc = models.FloatField("WBC", null=True, blank=True)  # ×10⁹/L, whatever the entry unit
    wbc_corrected = models.BooleanField("the WBC is already corrected for nucleated red cells", default=False)
    layout = models.CharField(max_length=12, choices=[(str(k), v) for k, v in LAYOUTS], default=str(Layout.AUTO))
    method = models.CharField(max_length=20, choices=method_choices)
    microscope = models.ForeignKey(Microscope, models.PROTECT, null=True, blank=True, related_name="+")
    quality_control = models.BooleanField("a quality-control slide, kept out of trends and cohorts", default=False)
    synthetic = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    voided_at = models.DateTimeField(null=True, editable=False)
    void_reason = models.TextField(blank=True, editable=False)
    retracted_at = models.DateTimeField(null=True, editable=False)
    refiled_from = models.OneToOneField("self", models.PROTECT, null=True, editable=False, related_name="refiled_as")

    # Only `refresh` writes the rest.
    status = models.CharField(max_length=10, choices=Status, default=Status.EMPTY)
    revision = models.PositiveIntegerField(default=0)
    urgency = models.PositiveSmallIntegerField(default=0)
    referred = models.BooleanField(default=False)
    preliminary = models.BooleanField(default=False)  # a preliminary report is out, and no later version
    unfinished = models.TextField(blank=True)  # why cells may be missing
    aml = models.CharField(max_length=16, default=str(Aml.NOT_ASSESSED))
    apl = models.BooleanField(default=False)
    leukocytes = models.PositiveIntegerField(default=0)
    blasts = models.PositiveIntegerField(default=0)
    differential = models.JSONField(default=dict)
    scope = models.TextField(blank=True)  # of the method behind the result
    flags = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["accession_key"], condition=models.Q(voided_at=None, retracted_at=None), name="one_accession"
            )
        ]
        indexes = [
            models.Index(fields=["status", "-urgency", "created_at"]),
            models.Index(fields=["status", "-created_at"]),
            models.Index(fields=["accession_key"]),  # a search scans this, which is far smaller than the table
        ]

    def __str__(self) -> str:
        return f"smear {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def takes_images(self) -> bool:
        """Whether it may still be analysed. An amendment changes only what people said, so that it can be undone."""
        return self.is_open and self.status != Status.AMENDING

    @property
    def child(self) -> bool:
        return is_child(self.age)


class Run(AppendOnly):
    """One pass of a method over some of a smear's images."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="runs")
    method = models.CharField(max_length=20)
    model = models.CharField(max_length=80)
    labels = models.JSONField()  # the order of its predictions' probabilities
    scope = models.TextField(blank=True)  # the limits of what the method knows, to print beside its results
    primary = models.BooleanField(default=True)  # else a second opinion
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"run {self.pk}"
