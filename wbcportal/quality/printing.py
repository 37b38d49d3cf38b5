"""Printing a validation, which is audited as an export."""

from django.http import Http404

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.models import Site
from wbcportal.quality.validation import Validation


def print_validation(found: Validation, *, by: User) -> bytes:
    from wbcportal.quality.pdf import render  # slow to import, and most processes print nothing

    require(by, Act.COHORTS)
    if not found.compared:
        raise Http404("There is no signed smear to compare.")
    after = {"smears": found.scope["smears"], "method": found.method, "reference": found.reference}
    trail.record(by, "validation.exported", "Printed the validation report", after=after | {"filters": found.selection})
    site = Site.current()
    return render(found, ", ".join(filter(None, [site.name, site.address])), by.name)
