"""Keeping count of the files that were promised: which upload each belongs to, and when an upload lacks nothing."""

import re
from collections import Counter

from django.db.models import F, QuerySet

from wbcportal.accounts.models import User
from wbcportal.audit import trail
from wbcportal.smears.arrivals import Arrival
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Outcome, Receipt, Smear, Upload


def files_left_out(smear: Smear) -> int:
    """How many files were meant for the smear and are not in it."""
    stored = smear.receipts.exclude(outcome=Outcome.REFUSED).values("name")
    undeclared = smear.receipts.filter(upload=None, outcome=Outcome.REFUSED).exclude(name__in=stored)
    return sum(smear.uploads.values_list("given_up", flat=True)) + undeclared.values("name").distinct().count()


def notices(smear: Smear) -> QuerySet[Receipt]:
    """Of the files that were not added, unless that has been made good."""
    unstored = smear.receipts.exclude(outcome=Outcome.STORED).order_by("pk")
    return unstored.exclude(outcome=Outcome.REFUSED, upload__settled=True, upload__given_up=0)


def upload_for(smear: Smear, arrival: Arrival, named: int | None) -> Upload | None:
    """The `named` one; else the oldest that is short of files, unless this file was tried in another before."""
    if named is not None:
        if upload := smear.uploads.filter(pk=named).first():
            return upload
        raise Conflict("That upload belongs to another smear.")
    declared = smear.uploads.filter(archive="").order_by("pk")
    unfilled = declared.filter(settled=False, arrived__lt=F("expected"))
    short = [upload for upload in unfilled if not upload.names or arrival.name in upload.names]
    if len(short) == 1:
        return short[0]
    tried = Receipt.objects.filter(key=arrival.key)
    if short:
        known = set(tried.values_list("upload", flat=True))
        return next((upload for upload in short if upload.pk in known), short[0])
    return declared.filter(pk__in=tried.filter(outcome=Outcome.REFUSED).values("upload")).last()


def of_earlier_try(smear: Smear, upload: Upload | None, arrival: Arrival) -> Receipt | None:
    """The receipt of the attempt that this one repeats. Outside an upload only a refusal needs remembering."""
    # By the key alone: given the upload too, SQLite would rather walk through all of its receipts.
    for receipt in Receipt.objects.filter(key=arrival.key):
        in_place = (receipt.smear_id, receipt.upload_id) == (smear.pk, upload and upload.pk)
        if in_place and (upload or receipt.outcome == Outcome.REFUSED):
            return receipt
    return None


def count(smear: Smear, upload: Upload | None, receipt: Receipt, refused: Receipt | None, by: User) -> None:
    """Save a receipt, perhaps in the place of one that was `refused`."""
    receipt.pk, receipt.smear, receipt.upload = refused.pk if refused else None, smear, upload
    receipt.save()
    if not upload:
        return
    more_refused = (receipt.outcome == Outcome.REFUSED) - bool(refused)
    upload.arrived += not refused
    upload.refused += more_refused
    lacking, was_settled = upload.missing + upload.refused, upload.settled
    upload.settled = not lacking or (was_settled and more_refused <= 0)
    upload.given_up = lacking if upload.settled and upload.given_up else 0
    upload.save(update_fields=["arrived", "refused", "settled", "given_up"])
    if not upload.missing and not was_settled:
        _make_good(smear, upload, by)


def _make_good(smear: Smear, upload: Upload, by: User) -> None:
    """Now that all of `upload` has come, settle the earlier uploads that lack nothing any more."""
    for earlier in smear.uploads.filter(settled=False, pk__lt=upload.pk).order_by("pk"):
        if _is_made_good(earlier, upload):
            earlier.settled = True
            earlier.save()
            after = {"files": earlier.missing + earlier.refused}
            trail.record(by, "upload.completed", "Completed an earlier upload", smear=smear.pk, after=after)


def _is_made_good(earlier: Upload, upload: Upload) -> bool:
    """Whether the files that it lacks have come since. One that `upload` refused is from now on lacking there.

    Cameras use names again, so a new file under a name that it does not lack shows that names prove nothing here.
    """
    had = _stems(earlier.receipts.exclude(outcome=Outcome.REFUSED))
    promised = _stems(earlier.receipts.all()) | Counter(map(_stem, earlier.names))
    stored = earlier.smear.receipts.filter(outcome=Outcome.STORED, upload__gt=earlier.pk)
    come = _stems(stored) + (_stems(upload.receipts.exclude(outcome=Outcome.STORED)) - had)
    if any(had[name] + come[name] != files for name, files in promised.items()):
        return False
    if earlier.names or not earlier.missing:
        return True
    # Only their number is known. And only an archive itself knows which of its members never came.
    others = [files for name, files in _stems(stored.filter(upload=upload)).items() if name not in promised]
    return not earlier.archive and not upload.archive and sum(others) == earlier.missing


def _stems(receipts: QuerySet[Receipt]) -> Counter[str]:
    return Counter(map(_stem, receipts.values_list("name", flat=True)))


def _stem(name: str) -> str:
    """Without its folder, and without an image's suffix, since a refused one may be saved in another format."""
    return re.sub(r"^.*/|\.(?!zip$)[a-z]\w*$", "", name.lower())
