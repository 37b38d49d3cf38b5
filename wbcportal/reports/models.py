import re
from ipaddress import ip_address

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from wbcportal.audit.models import AppendOnly
from wbcportal.smears.models import Patient, Report, Smear

HOST_NAME = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", re.ASCII)


def control_id(report: Report) -> str:
    """Names a report's HL7 message. It is the same at every attempt, so that a LIS can tell a repeat."""
    return report.sha256[:20]


class Printout(AppendOnly):
    """A report's PDF. The bytes are in the row, so that they are stored with the signature or not at all."""

    report = models.OneToOneField(Report, models.PROTECT, related_name="+")
    pdf = models.BinaryField()
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"PDF of report {self.report_id}"


OUTCOMES = ("conclusion", "flag", "verdict", "apl_verdict", "machine_flag", "machine_apl")


class Case(models.Model):
    """A smear's standing report, as statistics read it. `cases` makes it, and it goes when the report is retracted."""

    smear = models.OneToOneField(Smear, models.PROTECT, primary_key=True, related_name="+")
    report = models.ForeignKey(Report, models.PROTECT, related_name="+")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    day = models.DateField()  # of collection, in the laboratory's zone
    quality_control = models.BooleanField()
    age = models.PositiveSmallIntegerField(null=True)
    sex = models.CharField(max_length=1)
    priority = models.CharField(max_length=8)
    method = models.CharField(max_length=20)
    model = models.CharField(max_length=200, blank=True)
    signed_by = models.CharField(max_length=150)
    minutes = models.FloatField()  # the turnaround
    flag = models.CharField(max_length=16)
    verdict = models.CharField(max_length=8, blank=True)
    conclusion = models.CharField(max_length=16)
    apl = models.BooleanField()
    apl_verdict = models.CharField(max_length=8, blank=True)  # empty unless that flag was raised
    shares = models.BinaryField()  # see `cases.pack_shares`

    # The analysis's own answer.
    machine_flag = models.CharField(max_length=16, blank=True)  # blasts_seen for either blast flag; empty if unanalysed
    machine_apl = models.BooleanField()
    agreement = models.FloatField(null=True)  # the share of cells that kept its class; null for a manual count
    machine_shares = models.BinaryField()
    pairs = models.JSONField()  # [signed class, its class, cells]

    measures = models.TextField()  # `cases.MEASURES`, with commas between

    class Meta:
        indexes = [  # each holds all that a tally of the dashboard reads, in its order
            models.Index(fields=["day", "smear", "quality_control", "method", "agreement"], name="cases_by_day"),
            models.Index(fields=[*OUTCOMES, "quality_control"], name="cases_by_outcome"),
        ]

    def __str__(self) -> str:
        return f"case {self.pk}"


class Receiver(models.Model):
    """The LIS. There is at most one row, and nothing is sent while its host is blank."""

    host = models.CharField(max_length=253, blank=True, help_text="A name or an address. Blank: nothing is sent.")
    port = models.PositiveIntegerField(default=2575, validators=[MinValueValidator(1), MaxValueValidator(65535)])
    tls = models.BooleanField("encrypt with TLS, and check the receiver's certificate", default=True)
    sending_facility = models.CharField(max_length=20, blank=True, help_text="MSH-4")
    application = models.CharField("receiving application", max_length=20, blank=True, help_text="MSH-5")
    facility = models.CharField("receiving facility", max_length=20, blank=True, help_text="MSH-6")
    held = models.BooleanField(default=False)  # after a restore, until an admin saves these settings

    SETTINGS = ("host", "port", "tls", "sending_facility", "application", "facility")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def clean(self) -> None:
        if self.host and not HOST_NAME.fullmatch(self.host):
            try:
                ip_address(self.host)
            except ValueError:
                advice = "Give only a host name or an IP address, such as lis.example.org. The port has its own field."
                raise ValidationError({"host": advice}) from None

    @classmethod
    def current(cls) -> "Receiver":
        return cls.objects.filter(pk=1).first() or cls(pk=1)


class Progress(models.TextChoices):
    UNSENT = "unsent", "Not sent"  # no receiver was named when it was signed, or it would overwrite a later report
    WAITING = "waiting"
    REJECTED = "rejected"  # again and again; it is still tried, but holds up no other patient
    DELIVERED = "delivered"
    DROPPED = "dropped", "Given up"


PENDING = (Progress.WAITING, Progress.REJECTED)


class Delivery(models.Model):
    """A report's place in the outbox."""

    report = models.OneToOneField(Report, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=Progress, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    rejections = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)
    problem = models.CharField(max_length=200, blank=True)  # in our own words, which never name a patient
    answer = models.TextField(blank=True)  # in the LIS's words, which may: not for admins

    def __str__(self) -> str:
        return f"delivery {self.pk}"

    @property
    def pending(self) -> bool:
        return self.state in PENDING

    @property
    def control_id(self) -> str:
        return control_id(self.report)
