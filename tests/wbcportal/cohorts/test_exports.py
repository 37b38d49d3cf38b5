"""The files that leave the laboratory."""

import csv
import io
import itertools
import zipfile
from datetime import timedelta

import openpyxl
import pandas as pd
import pytest
from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from analysis.datasets import read_dataset
from analysis.pipeline import analyse
from tests.support.drawings import WORKED_CASE, drawn
from tests.support.exports import download, made
from tests.support.people import Person
from wbcportal.audit.models import Event
from wbcportal.cohorts.models import Export
from wbcportal.cohorts.summary import FEW, hidden
from wbcportal.jobs.models import Job
from wbcportal.jobs.worker import drain

pytestmark = pytest.mark.slow

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}
FORMULA = '=HYPERLINK("x");+1'


def with_metadata(data):
    picture, exif, file = Image.open(io.BytesIO(data)), Image.Exif(), io.BytesIO()
    exif[0x010E], exif[0x0132] = "SECRET description", "2023:11:28 07:41:00"
    picture.save(file, "JPEG", quality=95, exif=exif, comment="SECRET comment")
    return file.getvalue()


@pytest.fixture
def planted(db):
    """Two patients' smears, with an identifier wherever text can go."""
    signer = Person("secretuser", "staff")
    for number in range(2):
        names = {"family_name": "SECRET", "given_name": "SECRET", "birth_date": "1931-07-19"}
        order = dict.fromkeys(("requester", "ward", "telephone", "clinical_details"), "SECRET")
        files = drawn(seed=number, lymphocyte=3, segmented_neutrophil=3)
        smear = signer.analysed(
            [(f"SECRET{name}", with_metadata(data)) for name, data in files],
            patient=signer.patient(mrn=f"SECRET{number}", **names),
            accession=f"SECRET{number}",
            collected_at="2023-11-28T07:41:00Z",
            **order,
        )
        signer.relabel(smear, signer.cells(smear, "lymphocyte")[:1], "plasma_cell")
        signer.observe(smear, "comment.a", "SECRET")
        assert signer.sign(smear, comment="SECRET").status_code == 200


def test_no_default_export_holds_a_planted_identifier(planted, admin):
    cohort = {"cohort": admin.send("cohorts/", name="SECRET").json()["id"]}
    files = [download(admin, f"{name}?cohort={cohort['cohort']}") for name in ("export.csv", "summary.csv")]
    files.append(made(admin, "csv", filters=cohort))
    for kind in ("xlsx", "images"):
        with zipfile.ZipFile(io.BytesIO(made(admin, kind, filters=cohort))) as archive:
            files += [entry.filename.encode() + archive.read(entry) for entry in archive.infolist()]
            assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
    assert sum(b".jpg\xff\xd8" in file for file in files) == 12
    for file, secret in itertools.product(files, [b"secret", b"1931-", b"-07-19", b"11-28", b"11:28", b"exif\0"]):
        assert secret not in file.lower()
    assert Event.objects.filter(action="cohort.exported").count() == 5


def test_the_image_set_is_a_data_set_with_the_signed_labels(planted, admin, tmp_path):
    zipfile.ZipFile(io.BytesIO(made(admin, "images"))).extractall(tmp_path)
    train, test = (read_dataset(tmp_path, split) for split in ("train", "test"))
    assert len({sample.patient for sample in train} | {sample.patient for sample in test}) == 2
    assert [sample.label for sample in test].count("plasma_cell") == 1
    truth = {sample.path: sample.label for sample in test}
    found = {image.path: [cell.label for cell in image.cells if cell.counted] for image in analyse(truth).images}
    assert sum(found[path] == [label] for path, label in truth.items()) == 5


def test_the_csv_and_the_workbook_agree_in_pandas_and_explain_every_column(pathologist, admin):
    pathologist.sign(pathologist.counted(WORKED_CASE, wbc=12), flag_decision="confirm", comment="x")
    pathologist.sign(pathologist.counted({"lymphocyte": 12}), comment="x")
    cohort = admin.send("cohorts/", name="All").json()["id"]
    text = pd.read_csv(io.BytesIO(download(admin, f"export.csv?cohort={cohort}")))
    book = pd.read_excel(io.BytesIO(made(admin, "xlsx", filters={"cohort": cohort})), sheet_name=None)
    pd.testing.assert_frame_equal(text, book["Smears"], check_dtype=False)
    assert (text["neutrophils_absolute"].max(), text["blasts_percent"].isna().sum()) == (4.5, 1)
    assert list(book["Dictionary"]["column"].dropna()) == list(text.columns)
    assert set(pd.read_csv(io.BytesIO(download(admin, "dictionary.csv")))["column"]) > set(text.columns)


def test_an_identified_export_needs_a_reason_and_its_text_stays_text(staff, admin):
    staff.sign(staff.counted(NORMAL, patient=staff.patient(mrn="0042", family_name=FORMULA)), comment="@Příliš\n-1")
    assert admin.send("cohorts/exports/", kind="csv", identified=True, reason=" ").status_code == 400
    assert admin.send("cohorts/exports/", kind="images", identified=True, reason="Audit").status_code == 400

    [row] = csv.DictReader(io.StringIO(made(admin, "csv", identified=True, reason="Audit").decode("utf-8-sig")))
    assert (row["family_name"], row["comment"]) == ("'=HYPERLINK(\"x\");'+1", "'@Příliš\n'-1")
    sheet = openpyxl.load_workbook(io.BytesIO(made(admin, "xlsx", identified=True, reason="Audit")))["Smears"]
    cells = {head.value: cell for head, cell in zip(*sheet.rows, strict=True)}
    assert [(cells[name].value, cells[name].data_type) for name in ("family_name", "record_number")] == [
        (FORMULA, "s"),
        ("0042", "s"),
    ]
    audited = Event.objects.filter(action__in=["cohort.exported", "cohort.downloaded"])
    assert list(audited.values_list("reason", flat=True)) == ["Audit"] * 4
    assert "family_name" not in made(admin, "csv", reason="Left over in the form").decode()


def test_an_export_is_its_askers_alone_and_is_deleted_after_a_week(staff, admin):
    staff.sign(staff.counted(NORMAL))
    path = f"/api/v1/cohorts/exports/{admin.send('cohorts/exports/', kind='csv').json()['id']}/file/"
    assert admin.api.get(path).status_code == 409
    drain()
    assert [person.api.get(path).status_code for person in (admin, Person("other", "admin"))] == [200, 404]
    file = settings.MEDIA_ROOT / Export.objects.get().file.name
    Export.objects.update(asked_at=timezone.now() - timedelta(days=7))
    Job.objects.update(due_at=timezone.now())
    assert file.exists()
    drain()
    assert (file.exists(), admin.api.get(path).status_code) == (False, 404)


def test_a_cohort_cannot_be_deleted_under_its_waiting_export(staff, admin):
    staff.sign(staff.counted(NORMAL))
    cohort = admin.send("cohorts/", name="All").json()["id"]
    admin.send("cohorts/exports/", kind="csv", filters={"cohort": cohort})
    assert admin.send(f"cohorts/{cohort}/", "delete").status_code == 409
    assert "still being made" in admin.browser.post(reverse("delete-cohort", args=[cohort]), follow=True).text
    drain()
    assert admin.send(f"cohorts/{cohort}/", "delete").status_code == 204
    assert admin.get("cohorts/exports/")[0]["state"] == "done"
    for page in ("cohorts", "validation"):
        assert "That cohort has been deleted" in admin.browser.get(f"/{page}/?cohort={cohort}").text


def test_a_smear_is_analysed_in_the_middle_of_an_export(staff, admin, monkeypatch):
    for _ in range(2):
        staff.sign(staff.counted(NORMAL))
    smear, seen = staff.register(expected_images=1), []

    def write(file, rows, identified):
        next(rows)
        staff.upload(smear, *drawn(lymphocyte=1)[0])
        next(rows)
        seen.append((staff.smear(smear)["status"], admin.get("cohorts/exports/")[0]["done"]))

    monkeypatch.setattr("wbcportal.jobs.worker.PAUSE_EVERY", 0)
    monkeypatch.setattr("wbcportal.cohorts.files.write_xlsx", write)
    made(admin, "xlsx")
    assert seen == [("ready", 1)]


@example([1, 21, 0])
@example([1, 41, 30])
@given(st.lists(st.integers(0, 12) | st.integers(0, 60), min_size=2, max_size=5))
def test_no_small_count_shows_or_can_be_worked_out_from_the_total(numbers):
    counts = dict(enumerate(numbers))
    withheld = hidden(counts)
    for name in (name for name, count in counts.items() if 0 < count <= FEW):
        assert name in withheld
        # Someone who knows the rule and the total must find another table that would have been published alike.
        others = [
            counts | {name: counts[name] + step, other: counts[other] - step}
            for other, step in itertools.product(withheld - {name}, range(-FEW, FEW + 1))
            if step
        ]
        assert any(min(other.values()) >= 0 and hidden(other) == withheld for other in others)


def test_the_summary_counts_patients_once_and_hides_the_few(staff, admin):
    def summary():
        rows = pd.read_csv(io.BytesIO(download(admin, "summary.csv")), dtype=str).fillna("").to_dict("records")
        return {row["category"]: row["patients"] or row["median"] for row in rows}

    first = staff.patient(sex="M")
    for patient in [first, first, *(staff.patient() for _ in range(9))]:
        staff.sign(staff.counted(NORMAL, patient=patient))
    assert set(summary().values()) == {"hidden"}
    staff.sign(staff.counted(NORMAL))
    names = ("Patients, each by their latest smear", "Male", "Female", "40–64", "Neutrophils")
    assert [summary()[name] for name in names] == ["11", "hidden", "hidden", "11", "60.0"]
