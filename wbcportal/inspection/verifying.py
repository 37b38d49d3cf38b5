"""`wbcportal verify`. The trail is sealed, and it holds the hash of every report, PDF and image."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.exceptions import SuspiciousFileOperation
from django.core.files.storage import default_storage
from django.db.models import Q

from wbcportal.audit import chain
from wbcportal.audit.checking import Findings, check_trail
from wbcportal.audit.models import Event
from wbcportal.reports.cases import case_of
from wbcportal.reports.models import Case, Printout
from wbcportal.smears.models import CONCLUSIVE, Original, Report, Sheet, Smear, Status

STORED = "image.stored"
# The columns that a case is made from, by their place in the snapshot.
COPIED = {
    "version": ("version",),
    "status": ("status",),
    "signed_by": ("signature", "user"),
    "sex": ("patient", "sex"),
    "age": ("order", "age"),
    "collected_at": ("order", "collected_at"),
    "priority": ("order", "priority"),
    "method": ("method", "name"),
    "conclusion": ("flags", "conclusion"),
    "apl": ("flags", "apl"),
    "counts": ("differential", "counts"),
    "wbc": ("differential", "wbc"),
}


def verify() -> Findings:
    found, counts = Findings(), Counter(reports=0, PDFs=0, images=0)
    check_trail(found)
    on_trail = Event.objects.filter(action="smear.registered").values_list("smear", flat=True)
    for smear in sorted({*filter(None, on_trail), *Smear.objects.values_list("pk", flat=True)}):
        if faults := list(_faults(smear, counts)):
            again = set(_faults(smear, Counter()))  # it may have been changing while it was read
            found.faults += [f"Smear {smear}: {fault}." for fault in faults if fault in again]
    found.counts |= counts
    if not found.faults:
        with suppress(OSError):  # a backup may be read-only
            chain.checkpoint()
    return found


def _faults(smear: int, counts: Counter[str]) -> Iterator[str]:
    if not (row := Smear.objects.filter(pk=smear).first()):
        yield "it was removed"
        return
    vouched = _hashes(smear)
    originals = list(Original.objects.filter(smear=smear).order_by("pk").values_list("pk", "file", "sha256"))
    images = {sha256 for _, _, sha256 in originals}
    reports = list(Report.objects.filter(smear=smear).order_by("version"))
    printouts = list(Printout.objects.filter(report__smear=smear).values_list("report__version", "pdf", "sha256"))
    counts.update(reports=len(reports), PDFs=len(printouts), images=len(originals))

    yield from _match("the report", [(r.version, r.snapshot, r.sha256) for r in reports], vouched["report"])
    yield from _match("the PDF", printouts, vouched["pdf"])
    for report in reports:
        if _sha256(report.snapshot) in vouched["report"]:
            vouched["listed"] |= {image["sha256"] for image in report.content["images"]}
            if changed := [column for column, place in COPIED.items() if not _agrees(report, column, place)]:
                yield f"the report, version {report.version}, was changed in its columns: {', '.join(changed)}"
            if report is reports[-1] and (departed := _departures(row, report)):
                yield f"its own record differs from its report: {', '.join(departed)}"
            if report is reports[-1] and not changed and not _is_filed(report):
                yield "its row for statistics differs from its report"

    uploaded = vouched["image"] | (_inherited(smear) if images - vouched["image"] else set())
    for pk, file, sha256 in originals:
        if (stored := _sha256_of(file)) is None:
            yield f"the image {file} is missing"
        elif stored != sha256 or sha256 not in uploaded:
            yield f"the image {file} (original {pk}) was changed"
    if gone := (vouched["image"] | vouched["listed"]) - images:
        yield f"its records lack {len(gone)} of the images that were uploaded"
    for file in Sheet.objects.filter(smear=smear).values_list("file", flat=True):
        if not default_storage.exists(file):
            yield f"the cells' pictures {file} are missing"


def _hashes(smear: int) -> dict[str, set[str]]:
    """What the trail says that the smear has."""
    found: dict[str, set[str]] = {"image": set(), "report": set(), "pdf": set(), "listed": set()}
    events = Event.objects.filter(Q(action=STORED) | ~Q(action__startswith="image."), smear=smear)
    for action, after in events.filter(after__contains='sha256":"').values_list("action", "after"):
        with suppress(ValueError, AttributeError):  # a changed event, which the chain's check reports
            values = json.loads(after)
            for kind, name in [("image" if action == STORED else "report", "sha256"), ("pdf", "pdf_sha256")]:
                if isinstance(values.get(name), str):
                    found[kind].add(values[name])
    return found


def _inherited(smear: int) -> set[str]:
    """The images that a smear took over from another, which were uploaded to the one whose folder they are in."""
    if not Event.objects.filter(smear=smear, action__in=["smear.refiled", "image.moved_in"]).exists():
        return set()
    files = Original.objects.filter(smear=smear).values_list("file", flat=True)
    sources = {int(part) for file in files for part in file.split("/")[1:2] if part.isdecimal()}
    return {sha256 for source in sources for sha256 in _hashes(source)["image"]}


def _match(what: str, stored: list[Any], vouched: set[str]) -> Iterator[str]:
    for version, data, sha256 in stored:
        if _sha256(data) != sha256 or sha256 not in vouched:
            yield f"{what}, version {version}, was changed or added"
    if len(stored) < len(vouched):
        yield f"{what} is missing, in {len(vouched) - len(stored)} of {len(vouched)} versions"


def _is_filed(last: Report) -> bool:
    stored = Case.objects.filter(smear=last.smear_id).values().first()
    if not stored or last.status not in CONCLUSIVE:
        return not stored and last.status not in CONCLUSIVE
    return stored == case_of(last, last.content) | {"patient_id": _patient(last)}


def _patient(last: Report) -> int:
    """The report's own, unless the trail says that a merge took the smear to another record."""
    moves = Event.objects.filter(smear=last.smear_id, action__in=["smear.moved", "patient.merged", "patient.unmerged"])
    with suppress(ValueError, TypeError, KeyError):
        return json.loads(moves.order_by("pk").values_list("after", flat=True).last() or "{}")["patient"]
    return last.patient_id


def _departures(smear: Smear, last: Report) -> list[str]:
    """The worklist, the trends and the API read a signed result from the smear's row."""
    content = last.content
    signed = {"patient_id": _patient(last), "accession": content["order"]["accession"]}
    if last.status in CONCLUSIVE and smear.status != Status.AMENDING:
        signed |= {"status": Status.SIGNED} | {name: content[name] for name in ("differential", "flags")}
        signed |= {name: content["flags"][name] for name in ("aml", "apl")}
    return [name.removesuffix("_id") for name, value in signed.items() if getattr(smear, name) != value]


def _agrees(report: Report, column: str, place: tuple[str, ...]) -> bool:
    value, signed = getattr(report, column), report.content
    for name in place:
        signed = signed[name]
    if isinstance(value, datetime):  # the snapshot keeps milliseconds
        return abs((value - datetime.fromisoformat(str(signed))).total_seconds()) < 0.001
    return value == signed


def _sha256(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def _sha256_of(file: str) -> str | None:
    try:
        with default_storage.open(file) as stored:
            return hashlib.file_digest(stored, "sha256").hexdigest()
    except (OSError, SuspiciousFileOperation):
        return None
