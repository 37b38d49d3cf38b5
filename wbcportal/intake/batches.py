"""Bulk upload: the files' names are matched to the orders, a person confirms that, and then the files follow."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from analysis import archives
from analysis.folders import is_litter
from analysis.imaging.limits import Refused
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.intake import delivering, matching
from wbcportal.intake.models import FILING_JOB, Arrival, Batch, Fate
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State
from wbcportal.smears import uploads
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Patient, Smear

MOST_FILES = 20_000
UNCONFIRMED_FOR = timedelta(days=1)  # and then forgotten
PRIORITY = 1  # as for a STAT smear, since one may be among them
UNTICKED = "Its match was not confirmed."
TOO_MANY = f"A smear takes at most {MAX_IMAGES:,} images."


@dataclass
class Folder:
    """The files of a batch that go one way."""

    name: str
    smear: Smear | None
    patient: Patient | None
    held_for: str
    fates: Counter[str]


def begin(paths: Sequence[str], *, by: User) -> Batch:
    """Match the relative paths of a folder's files. Nothing happens to a smear until the batch is confirmed."""
    require(by, Act.UPLOAD)
    wanted = sorted({plain for path in paths if (plain := _plain(path)) and not is_litter(plain)})
    return _matched(Batch(by=by), wanted)


def begin_with_archive(file: IO[bytes], *, by: User) -> Batch:
    require(by, Act.UPLOAD)
    if not archives.is_archive(file):
        raise ValidationError({"file": "This is no ZIP archive. Choose a ZIP, or a folder."})
    try:
        paths = [name.replace("\0", "") for name, _ in archives.members(file)]
    except Refused as refusal:
        raise ValidationError({"file": str(refusal)}) from None
    _check_count(paths)
    return _matched(Batch(by=by, archive=default_storage.save(f"bulk/{uuid4().hex}", File(file))), paths)


def folders(batch: Batch) -> list[Folder]:
    """Those that will be held come first."""
    rows = list(batch.arrivals.order_by("pk").values_list("folder", "smear", "patient", "upload", "reason", "fate"))
    smears = Smear.objects.defer("differential", "flags").in_bulk({row[1] for row in rows} - {None})
    patients = Patient.objects.in_bulk({row[2] for row in rows} - {None})
    found: dict[str, Folder] = {}
    for name, smear, patient, upload, reason, fate in rows:
        if name not in found:
            found[name] = Folder(name, smears.get(smear), patients.get(patient), "" if upload else reason, Counter())
        found[name].fates[fate] += 1
    return sorted(found.values(), key=lambda folder: not folder.held_for)


def confirm(batch: Batch, hold: Collection[str] = (), *, by: User) -> Batch:
    """Each smear then waits for all the files of its folder, even those that are held. `hold` names folders to hold."""
    require(by, Act.UPLOAD)
    with locked(batch.pk) as batch:
        if batch.confirmed:
            return batch
        if set(hold) - set(batch.arrivals.values_list("folder", flat=True)):
            raise ValidationError({"hold": "The upload has no such folder."})
        groups, meant = defaultdict(list), defaultdict(list)
        for smear_id, path in batch.arrivals.values_list("smear", "path"):
            meant[smear_id].append(path.rpartition("/")[2])
        for row in batch.arrivals.filter(reason="").values("pk", "folder", "smear", "patient"):
            groups[row["smear"], row["patient"], row["folder"] in hold].append(row["pk"])
        for (smear_id, patient, unticked), files in sorted(groups.items()):
            smear, own = Smear.objects.select_for_update().get(pk=smear_id), Arrival.objects.filter(pk__in=files)
            moved = delivering.MOVED if smear.patient_id != patient else ""
            if reason := UNTICKED if unticked else moved or matching.closed(smear):
                own.update(reason=reason)
            else:
                summary, after = "Confirmed whose folder it is, in a bulk upload", {"mrn": smear.patient.mrn}
                trail.record(by, "upload.matched", summary, smear=smear.pk, after=after)
                own.update(upload=uploads.declare(smear, len(meant[smear.pk]), names=meant[smear.pk], by=by))
        batch.confirmed = True
        batch.save()
        if batch.archive:
            batch.arrivals.update(fate=Fate.QUEUED)
            queue.enqueue(FILING_JOB, batch.pk, priority=PRIORITY)
    return batch


def send(batch: Batch, path: str, file: IO[bytes], *, by: User) -> Arrival:
    """One of the files whose paths were given. Sending it again changes nothing."""
    require(by, Act.UPLOAD)
    if not batch.confirmed:
        raise Conflict("Confirm the bulk upload before its files are sent.")
    if not (arrival := batch.arrivals.filter(path=_plain(path)).first()):
        raise ValidationError({"path": "This is not among the bulk upload's files."})
    if arrival.fate == Fate.EXPECTED:
        delivering.deliver(arrival, file, by=by)
    return arrival


@contextmanager
def locked(batch_id: int) -> Iterator[Batch]:
    """On the way out, it tidies up after a job that has ended."""
    with transaction.atomic():
        yield (batch := Batch.objects.select_for_update().get(pk=batch_id))
        queued = batch.arrivals.filter(fate=Fate.QUEUED)
        if job := Job.objects.filter(kind=FILING_JOB, subject=batch.pk, state=State.FAILED).first():
            queued.exclude(file="").update(fate=Fate.HELD, reason=f"It could not be filed: {job.error}.")
            queued.update(fate=Fate.REFUSED, reason=f"It was not unpacked: {job.error}. Send the ZIP again.")
        if batch.archive and batch.confirmed and not queued.exists():
            _drop_archive(batch)
            batch.save()


def _plain(path: str) -> str:
    return "/".join(part for part in path.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _check_count(paths: Sequence[str]) -> None:
    if not 1 <= len(paths) <= MOST_FILES:
        raise ValidationError(f"A bulk upload takes 1 to {MOST_FILES:,} files, and this has {len(paths):,}.")


def _matched(batch: Batch, paths: Sequence[str]) -> Batch:
    _check_count(paths)
    matches = matching.match(paths, wrapped=True)
    counts = Counter(match.smear for match in matches)
    arrivals = [
        Arrival(
            batch=batch,
            path=path,
            folder=match.folder,
            member=place if batch.archive else None,
            smear=match.smear,
            patient=match.smear.patient if match.smear else None,
            reason=match.reason or (TOO_MANY if counts[match.smear] > MAX_IMAGES else ""),
            by=str(batch.by),
        )
        for place, (path, match) in enumerate(zip(paths, matches, strict=True))
    ]
    with transaction.atomic():
        for stale in Batch.objects.filter(confirmed=False, created_at__lt=timezone.now() - UNCONFIRMED_FOR):
            _drop_archive(stale)
            stale.delete()
        batch.save()
        Arrival.objects.bulk_create(arrivals, 500)
    return batch


def _drop_archive(batch: Batch) -> None:
    if batch.archive:
        transaction.on_commit(partial(default_storage.delete, str(batch.archive)), robust=True)
        batch.archive = ""
