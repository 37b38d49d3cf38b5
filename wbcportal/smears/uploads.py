"""Taking in files, one a request. `arrivals` stores each, and `receipts` keeps count of those that were promised.

An archive is one file of its upload, and itself promises its members in an upload of their own. So a member that is
refused, or lost in a crash, holds the smear back as any promised file does, and no other file can stand in for it.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

from django.core.exceptions import ValidationError

from analysis import archives
from analysis.imaging.limits import Refused
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.smears import receipts
from wbcportal.smears.arrivals import MAX_IMAGES, Arrival, arrive, printable, store, take_turns
from wbcportal.smears.changes import changing, locked, request_analysis, require_open
from wbcportal.smears.models import Outcome, Receipt, Smear, Status, Upload
from wbcportal.smears.refresh import refresh

MANY = 20  # files still to come, or cells so far
MEMBERS_AT_ONCE = 50  # in one transaction
GATHER = 0.2  # seconds for which files collect before a worker starts on them


@dataclass(frozen=True)
class _Sending:
    """What came with a file, as for `receive`."""

    upload: int | None
    selected: bool
    reason: str
    by: User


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
    sending = _Sending(upload, selected, reason.strip(), by)
    if archives.is_archive(file):
        return _receive_archive(smear, name, position, file, sending)
    return _enter(smear, [arrive(smear, name, position, lambda: file, reason=sending.reason)], sending)[0]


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


def _receive_archive(smear: Smear, name: str, position: int | None, file: IO[bytes], sending: _Sending) -> Receipt:
    archive = Arrival(name, position, hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]
    try:
        if len(members := list(archives.members(file))) > MAX_IMAGES:
            raise Refused(f"a smear takes at most {MAX_IMAGES:,} images.")
    except Refused as refusal:
        return _enter(smear, [replace(archive, refusal=str(refusal))], sending)[0]
    receipt, own = _promise_members(smear, archive, len(members), sending)
    arrivals = (arrive(smear, path, at, opener, reason=sending.reason) for at, (path, opener) in enumerate(members))
    entered: list[Receipt] = []
    while some := list(islice(arrivals, MEMBERS_AT_ONCE)):
        entered += _enter(smear, some, replace(sending, upload=own.pk))
    receipt.members = entered
    if refused := [member for member in entered if member.outcome == Outcome.REFUSED]:
        receipt.outcome = Outcome.REFUSED
        receipt.filed_under = next((member.filed_under for member in refused if member.filed_under), None)
        causes = " ".join(member.message for member in refused[:10])
        receipt.message = f"{archive.name}: {len(refused)} of its {len(entered)} files could not be added. {causes}"
    return receipt


def _promise_members(smear: Smear, archive: Arrival, members: int, sending: _Sending) -> tuple[Receipt, Upload]:
    """The archive's own receipt, and the upload of its members."""
    with changing(smear.pk) as smear:
        require_open(smear)
        upload = receipts.upload_for(smear, archive, sending.upload)
        own, new = smear.uploads.get_or_create(archive=archive.sha256, defaults={"expected": members})
        if not (receipt := receipts.of_earlier_try(smear, upload, archive)):
            again = "it was sent before, and its files are counted once."
            receipt = archive.receipt(Outcome.STORED) if new else archive.receipt(Outcome.DUPLICATE, again)
            receipts.count(smear, upload, receipt, None, sending.by)
            trail.record(
                sending.by, "upload.unpacked", f"Opened {archive.name}", smear=smear.pk, after={"files": members}
            )
    return receipt, own


def _enter(smear: Smear, arrivals: list[Arrival], sending: _Sending) -> list[Receipt]:
    """Files of one upload, in one transaction."""
    with locked(smear.pk) as smear:
        require_open(smear)
        take_turns(arrivals)
        upload = receipts.upload_for(smear, arrivals[0], sending.upload)
        entered = [_enter_one(smear, upload, arrival, sending) for arrival in arrivals]
        news = [receipt.outcome for receipt, is_new in entered if is_new]
        stored = Outcome.STORED in news
        if stored or (news and upload and smear.images.exists()):
            request_analysis(smear, delay=0 if upload and not upload.missing else GATHER)
        if not (stored and _is_in_full_flow(smear, upload)) or any(receipt.message for receipt, _ in entered):
            refresh(smear)
    return [receipt for receipt, _ in entered]


def _enter_one(smear: Smear, upload: Upload | None, arrival: Arrival, sending: _Sending) -> tuple[Receipt, bool]:
    """Its receipt, and whether that is new. A retry gets the one that it had, but a refusal need not be final."""
    earlier = receipts.of_earlier_try(smear, upload, arrival)
    if earlier and earlier.outcome != Outcome.REFUSED:
        return earlier, False
    receipt = store(smear, arrival, selected=sending.selected, reason=sending.reason)
    if earlier and earlier.message == receipt.message:
        return earlier, False
    receipts.count(smear, upload, receipt, earlier, sending.by)
    _record(smear, arrival, receipt, sending)
    return receipt, True


def _is_in_full_flow(smear: Smear, upload: Upload | None) -> bool:
    """Whether one more stored file changes only the number still to come, which can wait for the worker's `refresh`.

    A `refresh` reads every image and cell, so one for each file would make a long upload slower as it went on.
    """
    return smear.status == Status.ANALYSING and (upload.missing if upload else smear.leukocytes) > MANY


def _record(smear: Smear, arrival: Arrival, receipt: Receipt, sending: _Sending) -> None:
    summary = f"Not added: {receipt.message}" if receipt.message else f"Uploaded {receipt.name}"
    stored = receipt.outcome == Outcome.STORED
    summary += ", as selected cells" if stored and sending.selected else ""
    trail.record(sending.by, f"image.{receipt.outcome}", summary, smear=smear.pk, after={"sha256": arrival.sha256})
    if stored and (other := arrival.filed_under):
        summary = f"Added {receipt.name}, although it is filed under another patient in smear {other.accession}"
        trail.record(sending.by, "upload.overruled", summary, smear=smear.pk, reason=sending.reason)
