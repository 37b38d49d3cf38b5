"""What an event changed, in the laboratory's words. The event itself keeps the codes."""

import json
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.text import capfirst

from analysis.flags import Aml
from analysis.labels import Label
from wbcportal.accounts.models import Role
from wbcportal.audit.models import Event
from wbcportal.lab.intervals import RESULTS
from wbcportal.lab.models import ENCODINGS, Site, WbcUnit
from wbcportal.lab.spelling import age_text
from wbcportal.lab.thresholds import THRESHOLDS
from wbcportal.smears.models import LAYOUTS, Ground, Mark, Priority, Sex, Status
from wbcportal.smears.observations import GRADED, GRADES, SMUDGE_CHOICES, SMUDGES

LABELS = {str(label): label.text for label in Label}
FLAGS = dict(Ground.choices) | {str(flag): flag.text for flag in Aml}
UNSAID = {
    "patient",
    "sha256",
    "pdf_sha256",
    "referred",
    "is_active",
    "call",
    "free_bytes",
}  # for machines, or in the summary's own words
ECHOED = {"flag", "version", SMUDGES, *GRADED}  # left out where the summary has their first value
TITLES = GRADED | {
    SMUDGES: "smudge cells",
    "mrn": "record number",
    "birth_date": "date of birth",
    "birth_estimated": "date of birth estimated",
    "collected_at": "collection",
    "received_at": "receipt",
    "wbc": "WBC",
    "wbc_corrected": "WBC corrected for nucleated red cells",
    "apl": "APL flag",
    "tally": "manual count",
    "tls": "TLS",
    "list_encoding": "alphabet of lists",
    "held": "sending held after a restore",
    "intervals": "reference interval",
    "phrases": "stock phrase",
    "idle_minutes": "idle time-out",
}
UNITS = {"wbc": "×10⁹/L", "platelets": "×10⁹/L", "haemoglobin": "g/L", "idle_minutes": "minutes"}
# Only the values of these are codes. Any other text is what a person typed, and is left as it is.
CODES: dict[str, dict[Any, Any]] = {
    "status": dict(Status.choices),
    "priority": dict(Priority.choices),
    "sex": dict(Sex.choices),
    "layout": dict(LAYOUTS),
    "roles": dict(Role.choices),
    "wbc_unit": dict(WbcUnit.choices),
    "list_encoding": ENCODINGS,
    "date_order": {"dmy": "day first", "mdy": "month first"},
    SMUDGES: SMUDGE_CHOICES,
    **dict.fromkeys(GRADED, GRADES),
    "cell": LABELS | dict(Mark.choices) | {"possible blast": "Possible blast"},
    **dict.fromkeys(("flag", "flags", "conclusion"), FLAGS),
}
TIMES = {"collected_at", "received_at", "expires", "at"}
LISTED_APART = ("intervals", "phrases")


def details(event: Event) -> list[str]:
    try:
        before, after = json.loads(event.before or "{}"), json.loads(event.after or "{}")
        return _sentences(event, before, after)
    except (ValueError, TypeError, KeyError):  # someone has changed it, which `verify` reports
        return [f"Before: {event.before}", f"After: {event.after}"]


def _sentences(event: Event, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    sentences: list[str] = []
    cells = defaultdict(list)
    for name in before | after:
        was, now = before.get(name), after.get(name)
        if name.startswith("cell "):
            cells[_text("cell", was), _text("cell", now)].append(name.removeprefix("cell "))
        elif name in LISTED_APART:
            for verb, these, those in [("Removed", before[name], after[name]), ("Added", after[name], before[name])]:
                sentences += [f"{verb} the {TITLES[name]} {_item(each)}." for each in these if each not in those]
        elif name not in UNSAID and (old := _text(name, was)) != (new := _text(name, now)):
            echoed = name in ECHOED and not old and new in event.summary
            sentences += [] if echoed else [_sentence(_title(event.action, name), old, new)]
    for (old, new), ids in cells.items():
        which = f"cell {ids[0]}" if len(ids) == 1 else f"cells {', '.join(sorted(ids, key=int))}"
        sentences.append(_sentence(which, old, new))
    return sentences


def _sentence(title: str, old: str, new: str) -> str:
    if old == new:
        text = f"{title}: stays {new or 'as it was'}"
    elif not old:
        text = f"{title}: {new}"
    else:
        text = f"{title}: from {old} to {new}" if new else f"{title}: removed (it was {old})"
    return capfirst(text) + "." * (not text.endswith("."))


def _title(action: str, name: str) -> str:
    if name in THRESHOLDS:
        return f"“{THRESHOLDS[name].title} …”"
    if action == "site.changed" and name not in TITLES and name in Site.settable():
        return str(Site._meta.get_field(name).verbose_name)  # type: ignore[union-attr]
    return TITLES.get(name) or FLAGS.get(name) or name.replace("_", " ")


def _text(name: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "no"}[value]
    if isinstance(value, list):
        return ", ".join(_text(name, each) for each in value)
    if isinstance(value, dict):
        return ", ".join(f"{(LABELS.get(key) or key).lower()} {_text(key, each)}" for key, each in value.items())
    if not isinstance(value, str):
        return f"{value:.10g} {THRESHOLDS[name].unit if name in THRESHOLDS else UNITS.get(name, '')}".strip()
    with suppress(ValueError):
        if name in TIMES:
            return format_date(timezone.localtime(datetime.fromisoformat(value)), "j M Y, H:i")
        if name in ("birth_date", "since", "until"):
            return format_date(date.fromisoformat(value), "j M Y")
    return str(CODES.get(name, {}).get(value, value))


def _item(item: Any) -> str:
    if isinstance(item, str):
        return f"“{item}”"
    until = f" to under {age_text(item['until_months'])}" if item.get("until_months") else ""
    who = f"from {age_text(item['from_months'])}{until}" + {"F": ", female", "M": ", male"}.get(item.get("sex"), "")
    return f"{RESULTS[item['result']]} {item['low']:g}–{item['high']:g} ×10⁹/L, {who}"
