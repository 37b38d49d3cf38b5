from zoneinfo import ZoneInfo, available_timezones

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from tzlocal import get_localzone_name

from analysis.flags import Rules
from analysis.methods import METHODS
from analysis.results import PROFILES, SLIDE_TARGET, SLIDE_TARGETS
from wbcportal.lab import intervals

ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1254": "Turkish",
    "cp1253": "Greek",
    "cp1251": "Cyrillic",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gbk": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "mac_roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
}


class WbcUnit(models.TextChoices):
    GIGA_PER_LITRE = "10*9/L", "×10⁹/L"
    PER_MICROLITRE = "/uL", "/µL"


class DateOrder(models.TextChoices):
    DAY_FIRST = "dmy", "Day first: 03/04 is 3 April"
    MONTH_FIRST = "mdy", "Month first: 03/04 is 4 March"


def local_zone() -> str:
    return get_localzone_name() or "UTC"


def zones() -> list[tuple[str, str]]:
    return [(zone, zone) for zone in sorted(available_timezones())]


def method_choices() -> list[tuple[str, str]]:
    return [(name, name.capitalize()) for name in METHODS]


def stock_phrases() -> list[str]:
    return [
        "No abnormal white cells seen.",
        "Left shift with toxic changes, in keeping with infection or inflammation.",
        "Reactive lymphocytes, in keeping with a viral infection.",
        "Leukoerythroblastic picture.",
        "Blasts are present. Urgent haematology review and flow cytometry are advised.",
        "Too few white cells for a full count.",
        "The film is of poor quality. Please send a fresh specimen.",
    ]


class Microscope(models.Model):
    """A camera behind one objective, at one image size. Its scale never changes: retire it and add another."""

    name = models.CharField(max_length=100, help_text="Say which objective, such as “Bench 2, 100× oil”.")
    microns_per_pixel = models.FloatField(
        "scale, in µm a pixel",
        validators=[MinValueValidator(PROFILES[0]), MaxValueValidator(PROFILES[1])],
        help_text="Photograph a stage micrometer, and divide a length in µm by that length in pixels.",
    )
    retired = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.name} ({self.microns_per_pixel:g} µm a pixel)"

    @classmethod
    def in_use(cls) -> "models.QuerySet[Microscope]":
        return cls.objects.filter(retired=False).order_by("name")


class Site(models.Model):
    """The laboratory. There is at most one row."""

    name = models.CharField("laboratory's name", max_length=200, blank=True)
    address = models.CharField(max_length=300, blank=True)
    time_zone = models.CharField(max_length=64, default=local_zone, choices=zones)
    wbc_unit = models.CharField("WBC is entered in", max_length=8, choices=WbcUnit, default=WbcUnit.GIGA_PER_LITRE)
    wbc_corrected = models.BooleanField("the analyser corrects the WBC for nucleated red cells", default=False)
    date_order = models.CharField(
        "dates in imported lists",
        max_length=3,
        choices=[("", "Ask when a list leaves it open"), *DateOrder.choices],
        blank=True,
        default="",
    )
    list_encoding = models.CharField(
        "alphabet of imported lists that are not Unicode",
        max_length=10,
        choices=[("", "Ask when a list leaves it open"), *ENCODINGS.items()],
        blank=True,
        default="",
    )
    method = models.CharField("method for new smears", max_length=20, choices=method_choices, default=METHODS[0])
    second_signer = models.BooleanField(
        "a referred smear needs two pathologists' signatures",
        default=False,
        help_text="Leave this off if the laboratory has one pathologist.",
    )
    call_hours = models.PositiveSmallIntegerField(
        "hours for which a phoned result needs no second call",
        default=24,
        validators=[MaxValueValidator(720)],
        help_text="For the same finding in the same patient. With 0, every one is phoned.",
    )
    idle_minutes = models.PositiveSmallIntegerField(
        "idle minutes before a user is signed out",
        default=30,
        validators=[MinValueValidator(2), MaxValueValidator(720)],
    )
    two_step_required = models.BooleanField(
        "everyone must use two-step sign-in",
        default=False,
        help_text="Those who have not yet set up an authenticator app are asked to, before they can go on.",
    )
    slide_target = models.PositiveSmallIntegerField(
        "leukocytes to count on a whole slide",
        default=SLIDE_TARGET,
        validators=[MinValueValidator(SLIDE_TARGETS[0]), MaxValueValidator(SLIDE_TARGETS[1])],
        help_text="“Count more” adds as many again.",
    )
    proposal = models.JSONField(null=True, blank=True)  # thresholds that wait for a pathologist's approval
    thresholds = models.JSONField(default=dict, blank=True)  # departures from the defaults of `Rules`
    intervals = models.JSONField(default=intervals.defaults, blank=True, validators=[intervals.validate])
    phrases = models.JSONField(default=stock_phrases, blank=True)
    bands_apart = models.BooleanField("report band neutrophils apart from segmented ones", default=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def current(cls) -> "Site":
        return cls.objects.filter(pk=1).first() or cls(pk=1)

    @classmethod
    def settable(cls) -> list[str]:
        """What an admin may change without a pathologist."""
        return [field.name for field in cls._meta.fields if field.name not in ("id", "thresholds", "proposal")]

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def rules(self) -> Rules:
        return Rules(**self.thresholds)

    @property
    def wbc_factor(self) -> int:
        """How many of the entry unit make 1 ×10⁹/L."""
        return 1000 if self.wbc_unit == WbcUnit.PER_MICROLITRE else 1


class Standing(models.TextChoices):
    FITTING = "fitting"
    TOO_FEW = "too_few", "Too few cells"
    REFUSED = "refused"
    WAITING = "waiting", "Waiting for approval"
    DISCARDED = "discarded", "Discarded for a newer fit"
    REJECTED = "rejected"
    IN_USE = "in_use", "Approved"
    REPLACED = "replaced"
    ROLLED_BACK = "rolled_back", "Rolled back"


class SiteModel(models.Model):
    """One fit to this laboratory's signed smears. Its standing changes under the site's lock."""

    standing = models.CharField(max_length=12, choices=Standing)
    network = models.CharField(max_length=80)  # the version whose embeddings it reads
    version = models.CharField(max_length=80, blank=True)  # as runs and reports name it
    file = models.BinaryField()  # in the row, so that every worker has it once it is approved
    progress = models.FloatField(default=0)  # 0 to 1
    problem = models.TextField(blank=True)  # why it cannot be approved
    evidence = models.JSONField(null=True)  # a `judging.Evidence`, and the ids of the smears `learnt_from`
    asked_by = models.CharField(max_length=150)
    asked_at = models.DateTimeField(default=timezone.now)
    decided_by = models.CharField(max_length=150, blank=True)  # last; the audit trail has each decision
    decided_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    replaced = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")  # what a roll-back restores

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["standing"],
                condition=models.Q(standing__in=["fitting", "waiting", "in_use"]),
                name="one_site_model_a_stage",
            )
        ]

    def __str__(self) -> str:
        return f"site model {self.pk}"
