from datetime import timedelta
from pathlib import Path
from typing import IO

from django.core.files.storage import default_storage
from django.db import models
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.smears.models import Patient, Smear, Upload

FILING_JOB = "filing"
LONGEST_PATH = 1000
SILENCE = timedelta(minutes=5)


class Batch(models.Model):
    """Files that one person sends in bulk, or takes out of those held."""

    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    archive = models.FileField(max_length=200, blank=True)  # a ZIP in the file store, until it is unpacked
    created_at = models.DateTimeField(default=timezone.now)
    confirmed = models.BooleanField(default=False)
    reason = models.TextField(blank=True)  # for filing images that another patient has

    def __str__(self) -> str:
        return f"bulk upload {self.pk}"


class Watch(models.Model):
    """A camera's export folder."""

    path = models.TextField(unique=True)
    mount_depth = models.PositiveSmallIntegerField(default=0)  # as when its old files were noted; until then 0
    read_at = models.DateTimeField(null=True)  # lately, while all is well; none, if nobody expects that

    def __str__(self) -> str:
        return f"watch {self.pk}"

    @classmethod
    def of(cls, root: Path) -> "Watch":
        path = ascii(str(root))
        return cls.objects.filter(path=path).first() or cls(path=path)

    @classmethod
    def silent(cls) -> "models.QuerySet[Watch]":
        """Those whose watcher has stopped, or cannot read them."""
        return cls.objects.filter(read_at__lt=timezone.now() - SILENCE).order_by("read_at")


class Seen(models.Model):
    """A file in a watched folder that has been dealt with, as it was then."""

    watch = models.ForeignKey(Watch, models.PROTECT, related_name="seen")
    path = models.TextField()
    size = models.BigIntegerField()
    modified = models.FloatField()
    sha256 = models.CharField(max_length=64, blank=True)  # empty for an old file, which was left alone

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "path"], name="seen_once")]

    def __str__(self) -> str:
        return f"seen {self.pk}"


class Filling(models.Model):
    """An upload that is kept short of files for as long as its folder may get more."""

    watch = models.ForeignKey(Watch, models.PROTECT, related_name="fillings")
    folder = models.TextField()
    upload = models.OneToOneField(Upload, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"filling {self.pk}"


class Fate(models.TextChoices):
    EXPECTED = "expected"
    QUEUED = "queued"  # in the file store, and about to be filed
    FILED = "filed"
    REPEATED = "repeated"  # the smear has it already, or it is held already
    REFUSED = "refused"
    HELD = "held"
    DISCARDED = "discarded"


class Arrival(models.Model):
    """A file of a bulk upload, or one that a watched folder had to hold."""

    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="arrivals")
    watch = models.ForeignKey(Watch, models.PROTECT, null=True, related_name="arrivals")
    path = models.TextField()
    folder = models.TextField(blank=True)  # the part of the path that should be an accession
    member = models.PositiveIntegerField(null=True)  # its place in the batch's ZIP
    smear = models.ForeignKey(Smear, models.PROTECT, null=True, related_name="+")
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="+")  # as shown for confirmation
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="+")  # none, if it is to be held
    fate = models.CharField(max_length=10, choices=Fate, default=Fate.EXPECTED, db_index=True)
    reason = models.TextField(blank=True)  # why it is not in its smear
    file = models.FileField(max_length=200, blank=True)  # a copy in the file store, from when it is held until filed
    sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    size = models.BigIntegerField(null=True)
    modified_at = models.DateTimeField(null=True)  # in the watched folder
    by = models.CharField(max_length=150)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["batch", "path"])]

    def __str__(self) -> str:
        return f"arrival {self.pk}"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def open(self) -> IO[bytes]:
        return default_storage.open(str(self.file))
