from collections.abc import Mapping
from typing import Any

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.models import Site


@transaction.atomic
def change_site(values: Mapping[str, Any], *, by: User) -> None:
    require(by, Act.SETTINGS)
    site = Site.current()
    before, after = trail.assign(site, values)
    site.save()
    if after:
        trail.record(by, "site.changed", "Changed the site's settings", before=before, after=after)
