"""A smear whose folder is still filling. Its upload is kept short of files, so that it cannot be signed as complete."""

from django.db import transaction

from wbcportal.accounts.models import User
from wbcportal.audit import trail
from wbcportal.intake.delivering import ANOTHERS
from wbcportal.intake.models import Arrival, Fate, Filling, Watch
from wbcportal.smears import uploads
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.changes import changing
from wbcportal.smears.models import Smear, Upload


@transaction.atomic
def keep_open(watch: Watch, folder: str, smear: Smear, coming: int, *, stirred: bool, by: User) -> Upload:
    """Expect the files that are `coming`, and one more. If a person went on without them, only news reopens it."""
    filling = watch.fillings.filter(upload__smear=smear).select_related("upload").first()
    if filling and not filling.upload.settled:
        _expect(filling.upload, coming + 1, by)
    elif not filling or stirred or not filling.upload.given_up:
        if filling:
            close(filling, by=by)
        upload = uploads.declare(smear, min(coming + 1, MAX_IMAGES), by=by)
        filling = watch.fillings.create(folder=folder, upload=upload)
    return filling.upload


@transaction.atomic
def close(filling: Filling, *, by: User) -> None:
    _expect(filling.upload, 0, by)
    filling.delete()


def _expect(upload: Upload, coming: int, by: User) -> None:
    """Files that were held back from the smear stay missing from it, unless it has counted them as refused."""
    withheld = Arrival.objects.filter(upload=upload, fate__in=[Fate.HELD, Fate.DISCARDED])
    coming += withheld.exclude(reason__startswith=ANOTHERS).count()
    if upload.missing == coming:
        return
    with changing(upload.smear_id) as smear:
        upload.refresh_from_db()
        if smear.takes_images:
            before, upload.expected = {"files": upload.expected}, upload.arrived + coming
            upload.given_up = min(upload.given_up, coming + upload.refused)
            upload.settled |= not coming and not upload.refused
            upload.save()
            summary, after = "Counted the files in the watched folder again", {"files": upload.expected}
            trail.record(by, "upload.recounted", summary, smear=smear.pk, before=before, after=after)
