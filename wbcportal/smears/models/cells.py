"""Cells. What the machine says of one and what a person says of it are separate records."""

from uuid import uuid4

from django.db import models

from analysis.labels import Label
from analysis.results import Reading
from wbcportal.audit.models import AppendOnly
from wbcportal.smears.models.images import Image
from wbcportal.smears.models.orders import Run, Smear


def labels() -> list[tuple[str, str]]:
    return [(str(label), label.text) for label in Label]


class Mark(models.TextChoices):
    """A cell's attributes, and the choice to show it on the report."""

    AUER_RODS = "auer_rods", "Auer rods"
    TOXIC_GRANULATION = "toxic_granulation", "Toxic granulation"
    DOHLE_BODIES = "dohle_bodies", "Döhle bodies"
    HYPERSEGMENTATION = "hypersegmentation", "Hypersegmentation"
    DYSPLASIA = "dysplasia", "Dysplasia"
    PRINTED = "printed", "Print on the report"


class Sheet(models.Model):
    """One JPEG that holds the pictures of many cells, so that a gallery takes few requests."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    smear = models.ForeignKey(Smear, models.PROTECT, related_name="sheets")
    file = models.FileField(max_length=200)
    columns = models.PositiveSmallIntegerField()
    rows = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return f"sheet {self.pk}"


class Cell(models.Model):
    """Its id, and all that people did to it, outlast re-analysis."""

    smear = models.ForeignKey(Smear, models.PROTECT, related_name="cells")
    image = models.ForeignKey(Image, models.PROTECT, related_name="cells")
    version = models.PositiveIntegerField(default=1)
    box = models.JSONField()
    rings = models.BinaryField()  # the outline, then the nucleus's lobes (see `packing`)
    sheet = models.ForeignKey(Sheet, models.PROTECT, related_name="+")
    slot = models.PositiveSmallIntegerField()
    tile_side = models.FloatField()  # how many of the image's pixels its picture spans
    prediction = models.ForeignKey("Prediction", models.PROTECT, null=True, related_name="+")
    opinion = models.ForeignKey("Prediction", models.PROTECT, null=True, related_name="+")  # the second
    superseded = models.BooleanField(default=False)  # the latest primary analysis does not find it
    held = models.BooleanField(default=False)  # once suspected of being a blast, so no later run clears it
    label = models.CharField(max_length=24, choices=labels, blank=True)  # a person's
    labelled_by = models.CharField(max_length=150, blank=True)
    marks = models.CharField(max_length=200, blank=True)  # values of `Mark`, with spaces between
    added = models.BooleanField(default=False)  # by a person, so it counts whatever a run says
    changed_by = models.CharField(max_length=150, blank=True)  # who made this version
    repeats = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")  # the view that counts instead
    distinct = models.BooleanField(default=False)  # a person says that no other image shows it

    def __str__(self) -> str:
        return f"cell {self.pk}"

    @property
    def in_result(self) -> bool:
        """As `readings.LIVE` has it for queries: itself, or through the view that it `repeats`."""
        return not self.superseded or self.held or self.added or bool(self.label or self.marks)


class Prediction(AppendOnly):
    run = models.ForeignKey(Run, models.PROTECT, related_name="predictions")
    cell = models.ForeignKey(Cell, models.PROTECT, related_name="predictions")
    label = models.CharField(max_length=24, choices=labels)
    confidence = models.FloatField()
    counted = models.BooleanField()
    possible_blast = models.BooleanField()
    apl_score = models.FloatField(null=True)
    probabilities = models.BinaryField()  # float16

    def __str__(self) -> str:
        return f"prediction {self.pk}"

    @property
    def reading(self) -> Reading:
        return Reading(
            label=Label(self.label), counted=self.counted, possible_blast=self.possible_blast, apl_score=self.apl_score
        )


class Embedding(models.Model):
    """Kept apart, as it is large and seldom read. It compares only with those of the same network."""

    prediction = models.OneToOneField(Prediction, models.PROTECT, primary_key=True)
    vector = models.BinaryField()  # float16

    def __str__(self) -> str:
        return f"embedding {self.pk}"


class Fingerprint(models.Model):
    """A cell among its red cells, by which it is known again in another image."""

    cell = models.OneToOneField(Cell, models.PROTECT, primary_key=True)
    pixels = models.BinaryField()  # see `analysis.imaging.fingerprints`

    def __str__(self) -> str:
        return f"fingerprint {self.pk}"
