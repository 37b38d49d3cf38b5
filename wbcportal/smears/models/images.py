"""The files of a smear: what was promised, what came, and the pictures in them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from analysis.results import Calibration, Layout
from wbcportal.smears.models.orders import Run, Smear

if TYPE_CHECKING:
    from analysis.imaging.slides.regions import Region


class Upload(models.Model):
    """A declared number of files. It is settled once each is stored or its failure acknowledged."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="uploads")
    expected = models.PositiveIntegerField()
    names = models.JSONField(default=list)  # of the files that are expected, if the sender gave them
    arrived = models.PositiveIntegerField(default=0)
    refused = models.PositiveIntegerField(default=0)
    settled = models.BooleanField(default=False)
    given_up = models.PositiveIntegerField(default=0)  # files that a person chose to go on without
    archive = models.CharField(max_length=64, blank=True)  # the SHA-256 of the ZIP whose members these files are

    def __str__(self) -> str:
        return f"upload {self.pk}"

    @property
    def missing(self) -> int:
        return max(self.expected - self.arrived, 0)


class Outcome(models.TextChoices):
    STORED = "stored"
    DUPLICATE = "duplicate"
    REFUSED = "refused"


class Receipt(models.Model):
    """What became of one file that was sent."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="receipts")
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="receipts")
    key = models.CharField(max_length=64, db_index=True)  # the same for a retry, so that it counts once
    name = models.CharField(max_length=255)
    outcome = models.CharField(max_length=10, choices=Outcome)
    message = models.TextField(blank=True)
    filed_under = models.BigIntegerField(null=True)  # the other patient's smear for which it was refused
    at = models.DateTimeField(default=timezone.now)

    members: Sequence["Receipt"] = ()  # of an archive that has just been received

    def __str__(self) -> str:
        return f"receipt {self.pk}"


class Original(models.Model):
    """A file's bytes, as they came."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="originals")
    name = models.CharField(max_length=255)
    file = models.FileField(max_length=200)
    sha256 = models.CharField(max_length=64)
    size = models.BigIntegerField()
    stored_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sha256", "smear"], name="stored_once")]

    def __str__(self) -> str:
        return f"original {self.pk}"

    def read(self) -> bytes:
        with self.file.storage.open(str(self.file.name)) as stored:
            return stored.read()


class Kind(models.TextChoices):
    PAGE = "page"
    SLIDE = "slide"
    REGION = "region"


class Image(models.Model):
    """A page of an original, a whole slide, or a region of one. Only pages and regions have cells."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="images")
    original = models.ForeignKey(Original, models.PROTECT, related_name="images")
    kind = models.CharField(max_length=6, choices=Kind, default=Kind.PAGE)
    page = models.PositiveIntegerField()  # for a region, its square's number
    place = models.JSONField(null=True)  # a region's `square` and `box` on its slide
    target = models.PositiveIntegerField(null=True)  # how many leukocytes a slide is to give
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)  # as in `admission.Page`
    exclusion = models.TextField(blank=True)  # why a person took it out of the smear
    selected = models.BooleanField(default=False)  # of cells that someone picked out, which are no fair sample
    held = models.BooleanField(default=False)  # `may_show_blast` was set before a new analysis, which cannot undo it

    # The analysis writes the rest. The survey is a cache: another engine makes it again.
    claim = models.UUIDField(null=True)  # of the job that last took it in hand
    strikes = models.PositiveSmallIntegerField(default=0)  # how often it was taken in hand and not saved
    engine = models.CharField(max_length=100, blank=True)
    survey = models.JSONField(null=True)
    calibration = models.JSONField(null=True)  # what its cells were found with
    analysed = models.BooleanField(default=False)
    problem = models.TextField(blank=True)  # why it is unusable
    may_show_blast = models.BooleanField(default=False)  # although it is unusable
    failed = models.BooleanField(default=False)
    screen = models.FloatField(null=True)  # the classical AML screen's probability for the whole image
    second_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")  # its second opinion, if current
    search = models.JSONField(null=True)  # a slide's `Search`
    outcome = models.TextField(blank=True)  # how that ended

    def __str__(self) -> str:
        return f"image {self.pk}"

    @property
    def calibrated(self) -> Calibration | None:
        stored = self.calibration
        return Calibration(**stored | {"layout": Layout(stored["layout"])}) if stored else None

    @property
    def region(self) -> "Region":
        from analysis.imaging.slides.regions import Region  # most commands load the models, and no imaging

        assert self.place
        return Region(self.page, tuple(self.place["square"]), tuple(self.place["box"]))

    @property
    def status(self) -> str:
        if self.exclusion:
            return "excluded"
        if self.failed:
            return "failed"
        if not self.analysed:
            return "waiting"
        return "unusable" if self.problem else "ok"
