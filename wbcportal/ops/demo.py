"""The demo's users, laboratory and smears. They go in through the same actions and workers as any others."""

import io
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest
from django.utils import timezone

from analysis.datasets import Sample
from analysis.labels import Label
from analysis.results import Layout
from wbcportal.accounts.actions import add_user, set_password
from wbcportal.accounts.models import Role, User
from wbcportal.audit.trail import COMMAND_LINE
from wbcportal.lab.models import Site
from wbcportal.review.attesting import Signer
from wbcportal.review.edits import relabel
from wbcportal.review.signing import sign
from wbcportal.smears import calls, registration, search, uploads
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Patient, Sex, Smear, Status, Verdict
from wbcportal.smears.readings import live_cells
from wbcportal.smears.reassessing import change_settings

File = tuple[str, bytes]
SAMPLE_SIZE = 100  # images for a source that names no patients


@dataclass(frozen=True)
class Case:
    name: str
    wbc: float
    born: date
    sex: Sex
    layout: Layout
    counts: dict[str, int]  # none: the unusable images
    ago: timedelta = timedelta(minutes=45)  # since its collection
    comment: str = ""  # of its signer


NORMAL = {
    "segmented_neutrophil": 64,
    "band_neutrophil": 2,
    "lymphocyte": 33,
    "monocyte": 7,
    "eosinophil": 3,
    "basophil": 1,
}
LEFT_SHIFT = {
    "segmented_neutrophil": 54,
    "band_neutrophil": 24,
    "metamyelocyte": 6,
    "myelocyte": 5,
    "lymphocyte": 13,
    "monocyte": 6,
}
AML = {"blast": 52, "segmented_neutrophil": 24, "lymphocyte": 26, "monocyte": 4, "myelocyte": 2, "nrbc": 3}
ORDER: dict = {"requester": "Demo clinic", "ward": "Day unit", "telephone": "ext. 1234"}
CASES = [
    Case("AML", 14.6, date(1958, 3, 14), Sex.MALE, Layout.SINGLE_CELLS, AML),
    Case("Normal", 6.8, date(1987, 6, 2), Sex.FEMALE, Layout.FIELDS, NORMAL),
    Case("Left shift", 17.5, date(1971, 11, 23), Sex.MALE, Layout.SINGLE_CELLS, LEFT_SHIFT),
    Case("Unusable", 7.1, date(1994, 1, 9), Sex.FEMALE, Layout.FIELDS, {}),
]
REMISSION = {"segmented_neutrophil": 68, "lymphocyte": 31, "monocyte": 8, "eosinophil": 1}
FOLLOWED = (date(1966, 8, 30), Sex.FEMALE, Layout.FIELDS)
HISTORY = [  # signed in this order; cases of one name are one patient's
    Case("Follow-up", 21.3, *FOLLOWED, AML, timedelta(63), "Blasts are present. Flow cytometry is advised."),
    Case("Infection", 15.2, date(1949, 2, 17), Sex.MALE, Layout.FIELDS, LEFT_SHIFT, timedelta(30), "Left shift."),
    Case("Follow-up", 5.4, *FOLLOWED, REMISSION, timedelta(7), "No blasts seen after treatment."),
]
LABORATORY = {"name": "Demo haematology laboratory", "address": "1 Example Street, Exampleton"}
PHONED = {"recipient": "Demo clinic's doctor", "reached": True, "read_back": True}
REFUSALS = (Conflict, PermissionDenied, ValidationError)  # a visitor may have changed the smears or the users


def seed_users() -> dict[str, str]:
    """A user for each role, with a new password: the last one was printed but not kept."""
    assert settings.DEMO
    passwords = {str(role): "-".join(secrets.token_hex(2) for _ in range(4)) for role in Role}
    for role, password in passwords.items():
        if user := User.objects.filter(username=role).first():
            set_password(user, password, by=COMMAND_LINE)
        else:
            add_user(role, [role], password, full_name=f"Demo {role}", by=COMMAND_LINE)
    return passwords


def name_laboratory() -> None:
    assert settings.DEMO
    if not Site.current().name:
        with suppress(*REFUSALS):
            change_settings(LABORATORY, by=User.objects.get(username=Role.ADMIN))


def seed_smears(samples: list[Sample], passwords: dict[str, str]) -> Iterator[None]:
    """Adds those that are missing, and completes one that was cut short. It pauses after each file, and as it waits.

    The worklist's come first, so that nobody waits for the history.
    """
    assert settings.DEMO
    for number, case in enumerate(CASES, 1):
        yield from _seed(case, number)
    for number, case in enumerate(HISTORY, len(CASES) + 1):
        with suppress(*REFUSALS):
            yield from _seed(case, number)
            yield from _sign(f"DEMO-{number}", case.comment, passwords)
    for name, paths in _smears_of(samples).items():
        if smear := _smear(f"SAMPLE-{name}", f"P-SAMPLE-{name}", {"family_name": "Sample", "given_name": name}):
            yield from _upload(smear, len(paths), ((path.name, path.read_bytes()) for path in paths))


def _staff() -> User:
    return User.objects.get(username=Role.STAFF)


def _seed(case: Case, number: int) -> Iterator[None]:
    first = [each.name for each in CASES + HISTORY].index(case.name) + 1
    patient = {"family_name": "Synthetic", "given_name": case.name, "birth_date": case.born, "sex": case.sex}
    if smear := _smear(f"DEMO-{number}", f"P-DEMO-{first}", patient, case.ago, wbc=case.wbc, synthetic=True):
        files = list(_draw(case, number))
        yield from _upload(smear, len(files), files)


def _sign(accession: str, comment: str, passwords: dict[str, str]) -> Iterator[None]:
    smears = Smear.objects.filter(accession=accession, synthetic=True, refiled_from=None)  # not a visitor's
    while smears.filter(status=Status.ANALYSING).exists():
        time.sleep(0.2)
        yield
    for smear in smears.filter(status=Status.READY):
        user = User.objects.get(username=Role.PATHOLOGIST)
        if doubtful := live_cells(smear).filter(label="", prediction__possible_blast=True):
            seen = dict(doubtful.values_list("pk", "version"))
            smear = relabel(smear, seen, Label.BLAST if smear.referred else Label.LYMPHOCYTE, edit=uuid4(), by=user)
        signer = Signer(user, passwords[Role.PATHOLOGIST], smear.revision, HttpRequest())
        call = PHONED if calls.untried(smear).exists() else None
        sign(smear, signer, flag_decision=Verdict.CONFIRM, comment=comment, call=call)


def _smear(accession: str, mrn: str, details: dict, ago: timedelta = Case.ago, **order: Any) -> Smear | None:
    """The smear, if it still needs its files."""
    if smear := Smear.objects.filter(accession=accession).first():
        short = smear.status == Status.EMPTY or (smear.is_open and smear.uploads.filter(settled=False).exists())
        return smear if short else None
    patient = Patient.objects.filter(mrn_key=search.key(mrn)).first()
    patient = patient or registration.register_patient(mrn=mrn, **details, by=_staff())
    collected = timezone.now() - ago
    return registration.register_smear(
        patient, accession=accession, collected_at=collected, **ORDER, **order, by=_staff()
    )


def _upload(smear: Smear, count: int, files: Iterable[File]) -> Iterator[None]:
    staff = _staff()
    with suppress(Conflict):  # somebody has voided it meanwhile
        upload = smear.uploads.order_by("pk").first() or uploads.declare(smear, count, by=staff)
        for position, (name, data) in enumerate(files):
            file, reason = io.BytesIO(data), "The demo's own sample"  # a data set may list one image twice
            uploads.receive(smear, name, file, upload=upload.pk, position=position, reason=reason, by=staff)
            yield


def _draw(case: Case, seed: int) -> Iterator[File]:
    from analysis.synthetic import draw_smear, draw_unusable  # slow to import, and needed at the first start only

    counts = {Label(name): count for name, count in case.counts.items()}
    drawings = draw_smear(counts, layout=case.layout, seed=seed) if counts else draw_unusable(seed)
    return ((f"synthetic-{number:03}.jpg", drawing.jpeg()) for number, drawing in enumerate(drawings, 1))


def _smears_of(samples: list[Sample]) -> dict[str, list[Path]]:
    """A smear for each patient, and one for each source that names none."""
    smears: dict[str, list[Path]] = defaultdict(list)
    for sample in samples:
        name = "-".join(filter(None, [sample.source, sample.patient]))[-50:]
        if sample.patient or len(smears[name]) < SAMPLE_SIZE:
            smears[name].append(sample.path)
    return smears
