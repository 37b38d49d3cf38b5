"""Taking in files, one a request, and keeping count of those that were promised."""

import hashlib
from typing import IO

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from analysis.imaging import admission
from analysis.imaging.limits import MAX_BYTES, Refused
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.smears.changes import Conflict, changing, request_analysis, require_open
from wbcportal.smears.models import Image, Original, Outcome, Receipt, Smear, Upload

MAX_IMAGES = 5000
GATHER = 0.2  # seconds for which files collect before a worker starts on them


def declare(smear: Smear, expected: int, *, by: User) -> Upload:
    """Promise a number of files. The smear cannot be signed until each is accounted for."""
    require(by, Act.UPLOAD)
    if not 1 <= expected <= MAX_IMAGES:
        raise ValidationError({"expected_images": f"A smear takes 1 to {MAX_IMAGES:,} images."})
    with changing(smear.pk) as smear:
        require_open(smear)
        trail.record(by, "upload.declared", "Began an upload", smear=smear.pk, after={"files": expected})
        return smear.uploads.create(expected=expected)


def receive(
    smear: Smear, name: str, file: IO[bytes], *, upload: int | None = None, position: int | None = None, by: User
) -> Receipt:
    """Store a file, or say on its receipt why not. Sending it again changes nothing.

    It counts towards `upload`, else towards the oldest that is short of files. `position` tells apart
    files of one upload that have the same name and bytes.
    """
    require(by, Act.UPLOAD)
    require_open(smear)
    data = file.read(MAX_BYTES + 1)
    digest = hashlib.sha256(data).hexdigest()
    receipt = Receipt(smear=smear, name=name[-255:], outcome=Outcome.STORED)
    receipt.key = hashlib.sha256(f"{digest} {position} {name}".encode()).hexdigest()
    # Decoding and writing are slow, so they come before the lock. A file without a row is harmless.
    try:
        sizes = admission.pages(data)
    except Refused as refusal:
        sizes, receipt.outcome, receipt.message = [], Outcome.REFUSED, f"{receipt.name}: {refusal}"
    original = Original(smear=smear, name=receipt.name, sha256=digest, size=len(data))
    if sizes and not smear.originals.filter(sha256=digest).exists():
        original.file = default_storage.save(f"smears/{smear.pk}/originals/{digest}", ContentFile(data))

    with changing(smear.pk) as smear:
        require_open(smear)
        receipt.upload = batch = _batch(smear, upload)
        if batch and (earlier := batch.receipts.filter(key=receipt.key).first()):
            return earlier
        if sizes:
            _store(smear, original, sizes, receipt)
        receipt.save()
        if batch:
            batch.arrived += 1
            batch.refused += receipt.outcome == Outcome.REFUSED
            batch.settled |= not batch.missing and not batch.refused
            batch.save()
            if batch.settled:
                _make_good(smear, batch, by)
        if receipt.outcome == Outcome.STORED or (batch and smear.images.exists()):
            request_analysis(smear, delay=0 if batch and not batch.missing else GATHER)
        trail.record(
            by,
            f"image.{receipt.outcome}",
            f"Not added: {receipt.message}" if receipt.message else f"Uploaded {receipt.name}",
            smear=smear.pk,
            after={"sha256": digest},
        )
    return receipt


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


def _make_good(smear: Smear, batch: Upload, by: User) -> None:
    """An upload that brings exactly as many new files as an earlier one lacked completes that one too."""
    new = batch.receipts.filter(outcome=Outcome.STORED).count()
    for earlier in smear.uploads.filter(settled=False, pk__lt=batch.pk).order_by("pk"):
        if new == earlier.missing + earlier.refused:
            earlier.settled = True
            earlier.save()
            trail.record(by, "upload.completed", "Completed an earlier upload", smear=smear.pk, after={"files": new})
            return


def _batch(smear: Smear, upload: int | None) -> Upload | None:
    if upload is None:
        return next((batch for batch in smear.uploads.filter(settled=False).order_by("pk") if batch.missing), None)
    if batch := smear.uploads.filter(pk=upload).first():
        return batch
    raise Conflict("That upload belongs to another smear.")


def _store(smear: Smear, original: Original, sizes: list[admission.Page], receipt: Receipt) -> None:
    if twin := smear.originals.filter(sha256=original.sha256).first():
        receipt.outcome = Outcome.DUPLICATE
        receipt.message = f"{receipt.name}: the same file as {twin.name}, so it is counted once."
    elif smear.images.count() + len(sizes) > MAX_IMAGES:
        receipt.outcome = Outcome.REFUSED
        receipt.message = f"{receipt.name}: a smear takes at most {MAX_IMAGES:,} images."
    else:
        original.save()
        Image.objects.bulk_create(
            Image(smear=smear, original=original, page=page.number, width=page.width, height=page.height)
            for page in sizes
        )
