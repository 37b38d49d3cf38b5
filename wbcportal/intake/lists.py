"""Importing a list of patients and orders: all of its rows, or none.

The file becomes `tables`, whose `columns` and `values` make `rows`, which `previews` holds against the register.
"""

from typing import IO

from django.core.exceptions import ValidationError

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.intake import tables, workbooks
from wbcportal.intake.columns import title
from wbcportal.intake.previews import Preview, compare
from wbcportal.intake.rows import Reader
from wbcportal.lab.models import Site
from wbcportal.smears import registration


def preview(file: IO[bytes], *, date_order: str = "", encoding: str = "", by: User) -> Preview:
    """Changes nothing. Raises ValidationError for a file that is no list at all."""
    require(by, Act.REGISTER)
    data, site = file.read(tables.MAX_BYTES + 1), Site.current()
    return compare(Reader(tables.read(data, encoding or site.list_encoding), site, date_order))


def import_list(found: Preview, *, wbc_confirmed: bool = False, by: User) -> None:
    if obstacle := found.obstacle(wbc_confirmed=wbc_confirmed):
        raise ValidationError(f"Nothing was imported. {obstacle}")
    if found.patients or found.smears:
        registration.register_all(found.site, found.patients, found.smears, by=by)


def template(site: Site) -> bytes:
    hints = {"birth_date": "YYYY-MM-DD", "collected_at": "YYYY-MM-DD hh:mm", "wbc": site.get_wbc_unit_display()}
    hints |= {"haemoglobin": "g/L", "platelets": "×10⁹/L"}
    names = "accession mrn family_name given_name birth_date sex collected_at wbc priority requester ward telephone"
    return workbooks.template(
        [
            f"{title(name)} ({hints[name]})" if name in hints else title(name)
            for name in [*names.split(), "clinical_details", "haemoglobin", "platelets"]
        ]
    )
