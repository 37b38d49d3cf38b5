from django.db import models

from wbcportal.smears.models import Cell, Smear

FIT_JOB = "site model"


class ManualCount(models.Model):
    """A differential that was counted at the microscope, by someone who had not seen the machine's."""

    smear = models.OneToOneField(Smear, models.PROTECT, primary_key=True, related_name="+")
    shares = models.BinaryField()  # as `Case.shares`

    def __str__(self) -> str:
        return f"manual count {self.pk}"


class LaterEmbedding(models.Model):
    """A signed cell as a later network sees it. A signed smear takes no new run, so this is kept apart."""

    cell = models.OneToOneField(Cell, models.PROTECT, primary_key=True, related_name="+")
    network = models.CharField(max_length=80)
    vector = models.BinaryField()  # float16

    def __str__(self) -> str:
        return f"later embedding {self.pk}"
