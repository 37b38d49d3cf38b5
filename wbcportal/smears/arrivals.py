"""One file on its way into a smear: first the slow work, which needs no lock, and then its rows."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import IO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from analysis.archives import Opener
from analysis.imaging import admission
from analysis.imaging.limits import MAX_SLIDE_BYTES, Refused, read_whole
from analysis.imaging.slides.files import TOO_LARGE, is_slide
from analysis.imaging.slides.scan import checked_size
from wbcportal.lab.models import Site
from wbcportal.smears import slide_files
from wbcportal.smears.models import Image, Kind, Original, Outcome, Receipt, Smear

MAX_IMAGES = 5000


@dataclass
class Arrival:
    name: str
    position: int | None
    sha256: str = ""
    size: int = 0
    file: str = ""  # in the file store
    pages: list[admission.Page] = field(default_factory=list)
    kind: Kind = Kind.PAGE
    refusal: str = ""
    filed_under: Smear | None = None  # another patient's

    def __post_init__(self) -> None:
        self.name = printable(self.name)

    @property
    def key(self) -> str:
        """The same for a retry."""
        return hashlib.sha256(f"{self.sha256} {self.position} {self.name}".encode()).hexdigest()

    def receipt(self, outcome: Outcome, message: str = "") -> Receipt:
        return Receipt(key=self.key, name=self.name, outcome=outcome, message=message and f"{self.name}: {message}")


def printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))[-255:]


def arrive(smear: Smear, name: str, position: int | None, opener: Opener, *, reason: str) -> Arrival:
    """Decode a file and write it to the file store. One that never gets its row is harmless there."""
    arrival = Arrival(name, position)
    try:
        if is_slide(file := opener()):
            return _slide(smear, arrival, file, reason)
        data = read_whole(file)
        arrival.sha256, arrival.size = hashlib.sha256(data).hexdigest(), len(data)
        if _twin(smear, arrival):
            return arrival
        arrival.pages = admission.pages(data)
    except Refused as refusal:
        arrival.refusal = str(refusal)
        return arrival
    arrival.filed_under = _other_patients(smear, arrival)
    if reason or not arrival.filed_under:
        arrival.file = default_storage.save(f"smears/{smear.pk}/originals/{arrival.sha256}", ContentFile(data))
    return arrival


def _slide(smear: Smear, arrival: Arrival, file: IO[bytes], reason: str) -> Arrival:
    """The same for a whole slide, which is never in memory."""
    if (size := file.seek(0, os.SEEK_END)) > MAX_SLIDE_BYTES:
        raise Refused(TOO_LARGE)
    file.seek(0)
    with slide_files.spooled(file) as (path, arrival.sha256):
        if _twin(smear, arrival):
            return arrival
        arrival.size, arrival.kind = size, Kind.SLIDE
        arrival.pages = [admission.Page(0, *checked_size(path), fingerprint=arrival.sha256)]
        arrival.filed_under = _other_patients(smear, arrival)
        if reason or not arrival.filed_under:
            arrival.file = slide_files.save(f"smears/{smear.pk}/originals/{arrival.sha256}", path)
    return arrival


def take_turns(arrivals: list[Arrival]) -> None:
    """Wait for whoever is storing the same pixels, or two patients could each get them unwarned.

    The locks, of which there are 256, last until the commit. SQLite has one writer at a time anyway.
    """
    if connection.vendor == "postgresql":
        locks = {int(page.fingerprint[:2], 16) for arrival in arrivals for page in arrival.pages if page.fingerprint}
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(n) FROM unnest(%s::int[]) AS n", [sorted(locks)])


def store(smear: Smear, arrival: Arrival, *, selected: bool, reason: str) -> Receipt:
    """Give it its rows, if it may have them. The smear is locked; the receipt is not yet saved."""
    if arrival.refusal:
        return arrival.receipt(Outcome.REFUSED, arrival.refusal)
    if twin := _twin(smear, arrival):
        counted = smear.images.filter(original__sha256=arrival.sha256, exclusion="").exists()
        fate = "so it is counted once" if counted else "which was excluded or moved to another smear"
        return arrival.receipt(Outcome.DUPLICATE, f"the same file as {twin}, {fate}.")
    if not arrival.pages:
        return arrival.receipt(Outcome.REFUSED, "its copy left this smear just now; send it again.")
    other = arrival.filed_under = arrival.filed_under or _other_patients(smear, arrival)  # it may have come meanwhile
    if other and not reason:
        warning = f"this image is already filed under another patient, in smear {other.accession}."
        receipt = arrival.receipt(Outcome.REFUSED, warning)
        receipt.filed_under = other.pk
        return receipt
    if smear.images.count() + len(arrival.pages) > MAX_IMAGES:
        return arrival.receipt(Outcome.REFUSED, f"a smear takes at most {MAX_IMAGES:,} images.")
    original = smear.originals.create(name=arrival.name, sha256=arrival.sha256, size=arrival.size, file=arrival.file)
    shared = {"smear": smear, "original": original, "selected": selected, "kind": arrival.kind}
    shared |= {"target": Site.current().slide_target} if arrival.kind == Kind.SLIDE else {}
    Image.objects.bulk_create(
        Image(page=page.number, width=page.width, height=page.height, fingerprint=page.fingerprint, **shared)
        for page in arrival.pages
    )
    return arrival.receipt(Outcome.STORED)


def _twin(smear: Smear, arrival: Arrival) -> str | None:
    """The name under which the smear has these bytes."""
    return next(iter(smear.originals.filter(sha256=arrival.sha256).values_list("name", flat=True)), None)


def _other_patients(smear: Smear, arrival: Arrival) -> Smear | None:
    """A smear of someone else's in which these bytes or pixels stand. A picture of one flat colour is nobody's."""
    if not (fingerprints := [page.fingerprint for page in arrival.pages if page.fingerprint]):
        return None
    same_pixels = Image.objects.filter(fingerprint__in=fingerprints).values_list("smear", "exclusion")
    # Images that were stored before there were fingerprints have none.
    same_bytes = Original.objects.filter(sha256=arrival.sha256).values_list("smear", "images__exclusion")
    if not (smears := {pk for pk, exclusion in same_pixels.union(same_bytes) if not exclusion}):
        return None
    standing = Smear.objects.filter(pk__in=smears, voided_at=None, retracted_at=None, synthetic=False)
    return standing.exclude(patient=smear.patient_id).order_by("pk").first()
