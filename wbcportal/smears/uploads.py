"""Taking in files, one a request, and keeping count of those that were promised.

An archive is one file of its upload, and itself promises its members in an upload of their own. So a member that is
refused, or lost in a crash, holds the smear back as any promised file does, and no other file can stand in for it.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import IO

from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet

from analysis import archives
from analysis.imaging.limits import Refused
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.smears.arrivals import MAX_IMAGES, Arrival, arrive, printable, store, take_turns
from wbcportal.smears.changes import Conflict, changing, locked, request_analysis, require_open
from wbcportal.smears.models import Outcome, Receipt, Smear, Status, Upload
from wbcportal.smears.refresh import refresh

__all__ = ["MAX_IMAGES", "acknowledge", "declare", "files_left_out", "notices", "receive"]

MANY = 20  # files still to come, or cells so far
MEMBERS_AT_ONCE = 50  # in one transaction
GATHER = 0.2  # seconds for which files collect before a worker starts on them


def declare(smear: Smear, expected: int, *, names: Sequence[str] = (), by: User) -> Upload:
    """Promise a number of files. The smear cannot be signed until each is accounted for.

    With their `names`, no other file can stand in for one that never comes.
    """
    require(by, Act.UPLOAD)
    if not 1 <= expected <= MAX_IMAGES:
        raise ValidationError({"expected_images": f"A smear takes 1 to {MAX_IMAGES:,} images."})
    if names and len(names) != expected:
        raise ValidationError({"names": f"Give a name for each of the {expected:,} files."})
    with changing(smear.pk) as smear:
        require_open(smear)
        trail.record(by, "upload.declared", "Began an upload", smear=smear.pk, after={"files": expected})
        return smear.uploads.create(expected=expected, names=list(map(printable, names)))


def receive(
    smear: Smear,
    name: str,
    file: IO[bytes],
    *,
    upload: int | None = None,
    position: int | None = None,
    selected: bool = False,
    reason: str = "",
    by: User,
) -> Receipt:
    """Store a file or an archive's members, or say on the receipt why not. Sending it again stores nothing twice.

    It counts towards `upload`, else towards the oldest that is short of files. `position` tells apart files of one
    upload that have the same name and bytes. An image that another patient has is refused, with `filed_under`, unless
    there is a `reason`. An archive's receipt is refused if any of its `members` is.
    """
    require(by, Act.UPLOAD)
    require_open(smear)
    reason = reason.strip()
    if archives.is_archive(file):
        arrival = Arrival(name, position, hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]
        try:
            members = list(archives.members(file))
            if len(members) > MAX_IMAGES:
                raise Refused(f"a smear takes at most {MAX_IMAGES:,} images.")
        except Refused as refusal:
            arrival.refusal = str(refusal)
        else:
            return _unpack(smear, arrival, members, upload, selected, reason, by)
    else:
        arrival = arrive(smear, name, position, lambda: file, reason=reason)
    return _enter(smear, [arrival], upload, selected, reason, by)[0]


def acknowledge(smear: Smear, *, by: User) -> Smear:
    """Go on without the files that were refused or never came."""
    require(by, Act.UPLOAD)
    with changing(smear.pk) as smear:
        require_open(smear)
        for upload in smear.uploads.filter(settled=False):
            upload.settled, upload.given_up = True, upload.missing + upload.refused
            upload.save()
            trail.record(
                by,
                "upload.acknowledged",
                "Went on without some files",
                smear=smear.pk,
                before={"files": upload.expected},
                after={"files": upload.arrived - upload.refused, "refused": upload.refused, "missing": upload.missing},
            )
    return smear


def files_left_out(smear: Smear) -> int:
    """How many files were meant for the smear and are not in it."""
    stored = smear.receipts.exclude(outcome=Outcome.REFUSED).values("name")
    undeclared = smear.receipts.filter(upload=None, outcome=Outcome.REFUSED).exclude(name__in=stored)
    return sum(smear.uploads.values_list("given_up", flat=True)) + undeclared.values("name").distinct().count()


def notices(smear: Smear) -> QuerySet[Receipt]:
    """Of the files that were not added, unless that has been made good."""
    unstored = smear.receipts.exclude(outcome=Outcome.STORED).order_by("pk")
    return unstored.exclude(outcome=Outcome.REFUSED, upload__settled=True, upload__given_up=0)


def _unpack(
    smear: Smear,
    archive: Arrival,
    members: list[tuple[str, archives.Opener]],
    upload: int | None,
    selected: bool,
    reason: str,
    by: User,
) -> Receipt:
    with changing(smear.pk) as smear:
        require_open(smear)
        batch = _batch(smear, upload, archive)
        own, new = smear.uploads.get_or_create(archive=archive.sha256, defaults={"expected": len(members)})
        if not (receipt := _earlier(smear, batch, archive.key)):
            again = "it was sent before, and its files are counted once."
            receipt = archive.receipt(Outcome.STORED) if new else archive.receipt(Outcome.DUPLICATE, again)
            _count(smear, batch, receipt, None, by)
            trail.record(by, "upload.unpacked", f"Opened {archive.name}", smear=smear.pk, after={"files": len(members)})
    arrivals = (arrive(smear, name, at, opener, reason=reason) for at, (name, opener) in enumerate(members))
    receipts: list[Receipt] = []
    while some := list(islice(arrivals, MEMBERS_AT_ONCE)):
        receipts += _enter(smear, some, own.pk, selected, reason, by)
    receipt.members = receipts
    if refused := [member for member in receipts if member.outcome == Outcome.REFUSED]:
        receipt.outcome = Outcome.REFUSED
        receipt.filed_under = next((member.filed_under for member in refused if member.filed_under), None)
        causes = " ".join(member.message for member in refused[:10])
        receipt.message = f"{archive.name}: {len(refused)} of its {len(receipts)} files could not be added. {causes}"
    return receipt


def _enter(
    smear: Smear, arrivals: list[Arrival], upload: int | None, selected: bool, reason: str, by: User
) -> list[Receipt]:
    receipts = []
    with locked(smear.pk) as smear:
        require_open(smear)
        take_turns(arrivals)
        batch, counted, stored = _batch(smear, upload, arrivals[0]), False, False
        for arrival in arrivals:
            receipt = earlier = _earlier(smear, batch, arrival.key)
            if not receipt or receipt.outcome == Outcome.REFUSED:  # a refusal need not be final
                receipt = store(smear, arrival, selected=selected, reason=reason)
            if earlier and earlier.message == receipt.message:
                receipt = earlier
            else:
                _count(smear, batch, receipt, earlier, by)
                _record(smear, arrival, receipt, selected, reason, by)
                counted, stored = True, stored or receipt.outcome == Outcome.STORED
            receipts.append(receipt)
        if stored or (counted and batch and smear.images.exists()):
            request_analysis(smear, delay=0 if batch and not batch.missing else GATHER)
        if not (stored and _is_in_full_flow(smear, batch)) or any(receipt.message for receipt in receipts):
            refresh(smear)
    return receipts


def _is_in_full_flow(smear: Smear, batch: Upload | None) -> bool:
    """Whether one more stored file changes only the number still to come, which can wait for the worker's `refresh`.

    A `refresh` reads every image and cell, so one for each file would make a long upload slower as it went on.
    """
    return smear.status == Status.ANALYSING and (batch.missing if batch else smear.leukocytes) > MANY


def _batch(smear: Smear, upload: int | None, arrival: Arrival) -> Upload | None:
    if upload is not None:
        if batch := smear.uploads.filter(pk=upload).first():
            return batch
        raise Conflict("That upload belongs to another smear.")
    declared = smear.uploads.filter(archive="").order_by("pk")
    unfilled = declared.filter(settled=False, arrived__lt=F("expected"))
    short = [batch for batch in unfilled if not batch.names or arrival.name in batch.names]
    if len(short) == 1:
        return short[0]
    tried = Receipt.objects.filter(key=arrival.key)
    if short:
        known = set(tried.values_list("upload", flat=True))
        return next((batch for batch in short if batch.pk in known), short[0])
    return declared.filter(pk__in=tried.filter(outcome=Outcome.REFUSED).values("upload")).last()


def _earlier(smear: Smear, batch: Upload | None, key: str) -> Receipt | None:
    """The receipt of the attempt that this one repeats. Outside an upload only a refusal needs remembering."""
    # By the key alone: given the upload too, SQLite would rather walk through all of its receipts.
    for receipt in Receipt.objects.filter(key=key):
        in_place = (receipt.smear_id, receipt.upload_id) == (smear.pk, batch and batch.pk)
        if in_place and (batch or receipt.outcome == Outcome.REFUSED):
            return receipt
    return None


def _count(smear: Smear, batch: Upload | None, receipt: Receipt, refused: Receipt | None, by: User) -> None:
    """Save a receipt, perhaps in the place of one that was `refused`."""
    receipt.pk, receipt.smear, receipt.upload = refused.pk if refused else None, smear, batch
    receipt.save()
    if not batch:
        return
    more_refused = (receipt.outcome == Outcome.REFUSED) - bool(refused)
    batch.arrived += not refused
    batch.refused += more_refused
    lacking, was_settled = batch.missing + batch.refused, batch.settled
    batch.settled = not lacking or (was_settled and more_refused <= 0)
    batch.given_up = lacking if batch.settled and batch.given_up else 0
    batch.save(update_fields=["arrived", "refused", "settled", "given_up"])
    if not batch.missing and not was_settled:
        _make_good(smear, batch, by)


def _record(smear: Smear, arrival: Arrival, receipt: Receipt, selected: bool, reason: str, by: User) -> None:
    summary = f"Not added: {receipt.message}" if receipt.message else f"Uploaded {receipt.name}"
    stored = receipt.outcome == Outcome.STORED
    summary += ", as selected cells" if stored and selected else ""
    trail.record(by, f"image.{receipt.outcome}", summary, smear=smear.pk, after={"sha256": arrival.sha256})
    if stored and (other := arrival.filed_under):
        summary = f"Added {receipt.name}, although it is filed under another patient in smear {other.accession}"
        trail.record(by, "upload.overruled", summary, smear=smear.pk, reason=reason)


def _make_good(smear: Smear, batch: Upload, by: User) -> None:
    """Now that all of `batch` has come, settle the earlier uploads that lack nothing any more."""
    for earlier in smear.uploads.filter(settled=False, pk__lt=batch.pk).order_by("pk"):
        if _is_made_good(earlier, batch):
            earlier.settled = True
            earlier.save()
            after = {"files": earlier.missing + earlier.refused}
            trail.record(by, "upload.completed", "Completed an earlier upload", smear=smear.pk, after=after)


def _is_made_good(earlier: Upload, batch: Upload) -> bool:
    """Whether the files that it lacks have come since. One that `batch` refused is from now on lacking there.

    Cameras use names again, so a new file under a name that it does not lack shows that names prove nothing here.
    """
    had = _stems(earlier.receipts.exclude(outcome=Outcome.REFUSED))
    promised = _stems(earlier.receipts.all()) | Counter(map(_stem, earlier.names))
    stored = earlier.smear.receipts.filter(outcome=Outcome.STORED, upload__gt=earlier.pk)
    come = _stems(stored) + (_stems(batch.receipts.exclude(outcome=Outcome.STORED)) - had)
    if any(had[name] + come[name] != count for name, count in promised.items()):
        return False
    if earlier.names or not earlier.missing:
        return True
    # Only their number is known. And only an archive itself knows which of its members never came.
    others = [count for name, count in _stems(stored.filter(upload=batch)).items() if name not in promised]
    return not earlier.archive and not batch.archive and sum(others) == earlier.missing


def _stems(receipts: QuerySet[Receipt]) -> Counter[str]:
    return Counter(map(_stem, receipts.values_list("name", flat=True)))


def _stem(name: str) -> str:
    """Without its folder, and without an image's suffix, since a refused one may be saved in another format."""
    return re.sub(r"^.*/|\.(?!zip$)[a-z]\w*$", "", name.lower())
