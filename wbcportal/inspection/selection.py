"""Choosing events from the whole trail, and exporting them."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.models import Event
from wbcportal.audit.spreadsheets import as_text, csv_text
from wbcportal.inspection.wording import details
from wbcportal.lab.models import Site
from wbcportal.smears.models import Patient, Smear
from wbcportal.smears.search import STANDING

# By how an event's action begins or ends.
KINDS = {
    "signing": ("Signatures and reports", r"^(smear\.signed|signature|report|amendment)"),
    "flags": ("Flags and calls", r"^(flag|call)\."),
    "review": ("Review of cells", r"^(cell\.|smear\.observed)"),
    "uploads": ("Uploads", r"^(image|upload|held)\."),
    "views": ("Views and exports", r"\.(viewed|exported|downloaded)$"),
    "refusals": ("Refusals", r"^(access|user|signature)\.(refused|locked_out)"),
    "users": ("Users and sign-ins", r"^user\."),
    "settings": ("Settings", r"^(site|thresholds|microscope|lis\.changed|audit\.new_key)"),
    "backups": ("Backups", r"^backup\."),
}
OF_A_PATIENT = [f"patient.{what}" for what in ("registered", "corrected", "merged", "unmerged")]
COLUMNS = ["event", "time", "who", "smear", "action", "what", "details", "reason", "before", "after", "seal"]


def select(
    *,
    actor: str = "",
    smear: int | None = None,
    patient: int | None = None,
    kind: str = "",
    since: date | None = None,
    until: date | None = None,
    by: User,
) -> QuerySet[Event]:
    """Newest first. The days are the site's, and both count. The trail names patients, so reading it is audited."""
    require(by, Act.AUDIT)
    trail.record_view(by, None)
    zone = Site.current().zone
    wanted = {
        "actor": User.normalize_username(actor),
        "smear": smear,
        "at__gte": since and datetime.combine(since, time.min, zone),
        "at__lte": until and datetime.combine(until, time.max, zone),
    }
    events = Event.objects.filter(**{lookup: value for lookup, value in wanted.items() if value})
    if kind:  # there are few actions, and a pattern is slow on a million rows
        actions = Event.objects.values_list("action", flat=True).distinct()
        events = events.filter(action__in=[action for action in actions if re.search(KINDS[kind][1], action)])
    if patient:
        standing = Patient.objects.filter(pk=patient).values(standing=STANDING)
        records = Patient.objects.filter(Q(pk__in=standing) | Q(merged_into__in=standing)).values_list("pk", flat=True)
        own = Event.objects.filter(action__in=OF_A_PATIENT, smear=None)
        own = own.filter(summary__regex=rf" patient ({'|'.join(map(str, {patient, *records}))})( |$)")
        events = events.filter(Q(smear__in=Smear.objects.filter(patient__in=standing)) | Q(pk__in=own))
    return events.order_by("-pk")


def export_csv(filters: Mapping[str, Any], *, by: User) -> Iterator[str]:
    """Audits the export at once, and returns its text to be streamed, oldest first."""
    events = select(**filters, by=by).order_by("pk")
    chosen = {name: value for name, value in filters.items() if value}
    trail.record(by, "audit.exported", "Exported the audit trail", after=chosen)
    return csv_text(COLUMNS, _rows(events, Site.current()))


def _rows(events: QuerySet[Event], site: Site) -> Iterator[list[str]]:
    last = 0
    while batch := list(events.filter(pk__gt=last)[:1000]):
        with timezone.override(site.zone):
            rows = [[as_text(cell) for cell in _row(event)] for event in batch]
        yield from rows
        last = batch[-1].pk


def _row(event: Event) -> list[object]:
    at, said = timezone.localtime(event.at).isoformat(timespec="seconds"), " ".join(details(event))
    row = [event.pk, at, event.actor, event.smear or "", event.action, event.summary, said, event.reason]
    return [*row, event.before, event.after, event.seal]
