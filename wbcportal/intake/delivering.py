"""Putting one file into its smear, or else holding it for a person."""

import hashlib
from functools import partial
from typing import IO
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.audit import trail
from wbcportal.intake import matching
from wbcportal.intake.models import Arrival, Fate
from wbcportal.smears import uploads
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Original, Outcome, Smear

MOVED = "Its smear has been moved to another patient since it was matched."
ANOTHERS = "It is already filed under another patient"
UNDECIDED = (Fate.EXPECTED, Fate.QUEUED, Fate.HELD)
FATES = {Outcome.STORED: Fate.FILED, Outcome.DUPLICATE: Fate.REPEATED, Outcome.REFUSED: Fate.REFUSED}


def deliver(arrival: Arrival, file: IO[bytes], *, by: User) -> None:
    """One without an `upload` is held for its `reason`. Doing it again, as after a crash, changes nothing."""
    if arrival.smear_id and arrival.upload_id:
        smear = Smear.objects.get(pk=arrival.smear_id)
        moved = MOVED if smear.patient_id != arrival.patient_id else ""
        arrival.reason = matching.closed(smear) or moved or _file(arrival, smear, file, by)
    if arrival.fate in UNDECIDED:
        hold(arrival, file, by=by)


def digest(file: IO[bytes]) -> str:
    """The file is left at its start."""
    file.seek(0)
    total = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    file.seek(0)
    return total.hexdigest()


def _file(arrival: Arrival, smear: Smear, file: IO[bytes], by: User) -> str:
    """Gives why it is not in the smear, if it is not."""
    place, reason = (arrival.pk, arrival.batch.reason) if arrival.batch else (None, "")
    try:
        receipt = uploads.receive(
            smear, arrival.name, file, upload=arrival.upload_id, position=place, reason=reason, by=by
        )
    except Conflict as conflict:
        return str(conflict)
    if receipt.filed_under:
        return f"{ANOTHERS}, in smear {Smear.objects.get(pk=receipt.filed_under).accession}."
    arrival.fate, arrival.reason = FATES[Outcome(receipt.outcome)], receipt.message
    if arrival.pk:
        with transaction.atomic():
            if arrival.file and arrival.fate != Fate.REFUSED:
                file.close()  # Windows deletes no open file
                transaction.on_commit(partial(default_storage.delete, str(arrival.file)), robust=True)
                arrival.file = ""
            arrival.save()
    return arrival.reason


def hold(arrival: Arrival, file: IO[bytes], *, by: User) -> None:
    """Keep a copy, unless its smear or the held files have one."""
    arrival.fate = Fate.HELD
    if not arrival.file:
        arrival.sha256, arrival.size, arrival.at = digest(file), File(file).size, timezone.now()
        alike = Arrival.objects.filter(sha256=arrival.sha256, folder=arrival.folder, fate__in=[Fate.HELD, Fate.QUEUED])
        if arrival.smear_id and Original.objects.filter(smear=arrival.smear_id, sha256=arrival.sha256).exists():
            arrival.fate, arrival.reason = Fate.REPEATED, "Its smear has it already."
        elif alike.exclude(pk=arrival.pk or 0).exists():
            arrival.fate, arrival.reason = Fate.REPEATED, "It is held already."
        else:
            arrival.file = default_storage.save(f"held/{uuid4().hex}", File(file))
    with transaction.atomic():
        if arrival.fate == Fate.HELD:
            trail.record(by, "image.held", f"Held {arrival.path}", smear=arrival.smear_id, reason=arrival.reason)
        if arrival.pk or arrival.fate == Fate.HELD:
            arrival.save()
