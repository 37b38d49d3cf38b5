from collections.abc import Mapping
from typing import Any

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.models import Microscope, Site


@transaction.atomic
def change_site(values: Mapping[str, Any], *, by: User) -> None:
    require(by, Act.SETTINGS)
    site = Site.current()
    before, after = trail.assign(site, values)
    site.save()
    if after:
        trail.record(by, "site.changed", "Changed the site's settings", before=before, after=after)


@transaction.atomic
def add_microscope(*, name: str, microns_per_pixel: float, by: User) -> Microscope:
    require(by, Act.SETTINGS)
    microscope = Microscope(name=name, microns_per_pixel=microns_per_pixel)
    microscope.full_clean()
    microscope.save()
    trail.record(by, "microscope.added", f"Added the microscope {microscope}")
    return microscope


@transaction.atomic
def retire_microscope(microscope: Microscope, *, by: User) -> None:
    """Smears that were analysed with it keep it."""
    require(by, Act.SETTINGS)
    if Microscope.in_use().filter(pk=microscope.pk).update(retired=True):
        trail.record(by, "microscope.retired", f"Retired the microscope {microscope}")
