from django.db import models

from wbcportal.smears.models import Smear


class ManualCount(models.Model):
    """A differential that was counted at the microscope, by someone who had not seen the machine's."""

    smear = models.OneToOneField(Smear, models.PROTECT, primary_key=True, related_name="+")
    shares = models.BinaryField()  # as `Case.shares`

    def __str__(self) -> str:
        return f"manual count {self.pk}"
