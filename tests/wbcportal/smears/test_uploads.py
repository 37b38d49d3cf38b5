import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from analysis.imaging import admission
from tests.support.drawings import drawn, endless_jpeg
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import Original

pytestmark = pytest.mark.slow

NORMAL = drawn(segmented_neutrophil=35, lymphocyte=20)


def test_a_file_that_is_no_image_is_named_and_the_rest_go_through(staff):
    smear = staff.register()
    for name, data in [("notes.txt", b"hello"), ("empty.jpg", b""), ("cut.jpg", NORMAL[0][1][:3000])]:
        response = staff.upload(smear, name, data)
        assert (response.status_code, response.json()["detail"].startswith(name)) == (400, True)
    assert staff.upload(smear, *NORMAL[0]).status_code == 201
    drain()
    assert staff.smear(smear)["differential"]["leukocytes"] == 1


def test_the_original_bytes_are_kept(staff):
    name, data = NORMAL[0]
    staff.upload(staff.register(), name, data)
    original = Original.objects.get()
    assert (original.read(), original.sha256) == (data, hashlib.sha256(data).hexdigest())
    assert name not in original.file.name


def test_a_refused_file_keeps_a_declared_upload_from_looking_normal_until_acknowledged(staff):
    smear = staff.register(expected_images=len(NORMAL) + 1)
    for name, data in [*NORMAL, ("damaged.jpg", b"\xff\xd8\xff")]:
        staff.upload(smear, name, data)
    drain()
    assert staff.smear(smear)["flags"]["message"] == "Not assessed: 1 file could not be stored"
    assert staff.sign(smear, comment="x").status_code == 409
    assert staff.send(f"smears/{smear}/uploads/acknowledge/").json()["flags"]["aml"] == "no_blasts_seen"
    assert staff.sign(smear, comment="x").status_code == 200


def test_an_unfinished_upload_is_not_assessed(staff, no_pause):
    smear = staff.register(expected_images=len(NORMAL) + 1)
    for name, data in NORMAL:
        staff.upload(smear, name, data)
    drain()
    state = staff.smear(smear)
    assert (state["status"], state["flags"]["aml"]) == ("analysing", "not_assessed")
    assert state["differential"]["leukocytes"] == len(NORMAL)
    assert staff.sign(smear, comment="x").status_code == 409


def test_an_unfinished_upload_hides_no_blasts_and_staff_cannot_shed_them(staff, no_pause):
    smear = staff.register(expected_images=99)
    for name, data in drawn(blast=5):
        staff.upload(smear, name, data)
    drain()
    assert staff.smear(smear)["flags"]["aml"] == "aml_suspected"
    assert staff.send(f"smears/{smear}/void/", reason="x").status_code == 403
    assert staff.relabel(smear, staff.cells(smear), "lymphocyte").json()["flags"]["aml"] == "aml_suspected"


def test_a_retry_is_one_arrival_and_a_copy_is_one_cell(staff):
    smear = staff.register(expected_images=3)
    name, data = NORMAL[0]
    for sent in (name, name, "copy.jpg"):
        assert staff.upload(smear, sent, data).status_code in (200, 201)
    assert "1 file still to come" in staff.smear(smear)["unfinished"]
    staff.upload(smear, *NORMAL[1])
    drain()
    state = staff.smear(smear)
    assert (state["status"], state["differential"]["leukocytes"]) == ("ready", 2)


def test_two_files_in_one_request_are_refused_rather_than_one_dropped(staff):
    files = [SimpleUploadedFile(*file) for file in NORMAL[:2]]
    assert staff.api.post(f"/api/v1/smears/{staff.register()}/images/", {"file": files}).status_code == 400
    assert not Original.objects.exists()


def test_an_upload_cannot_be_filed_under_another_smear(staff):
    upload = staff.send(f"smears/{staff.register()}/uploads/", expected_images=1).json()["id"]
    assert staff.upload(staff.register(), *NORMAL[0], upload=upload).status_code == 409


def test_a_signed_smear_refuses_uploads(staff):
    smear = staff.smear_of({"lymphocyte": 100})
    staff.sign(smear)
    assert staff.upload(smear, *NORMAL[0]).status_code == 409
    assert staff.send(f"smears/{smear}/uploads/", expected_images=1).status_code == 409


@pytest.mark.parametrize("declared", [{}, {"expected_images": 4}])
def test_files_that_are_missing_need_a_comment_and_go_on_the_report(staff, no_pause, declared):
    smear = staff.register(**declared)
    for name, data in [NORMAL[0], *((f"{n}.jpg", NORMAL[1][1][:2000]) for n in range(3))]:
        staff.upload(smear, name, data)
    drain()
    staff.send(f"smears/{smear}/uploads/acknowledge/")
    assert "files that are missing (3)" in staff.sign(smear).json()["detail"]
    staff.sign(smear, comment="x")
    assert "3 files meant for this smear" in staff.browser.get(f"/smears/{smear}/report/").text


@pytest.mark.parametrize(("again", "status"), [(slice(5), "ready"), (slice(2, 5), "ready"), (slice(2, 9), "analysing")])
def test_dropping_the_folder_again_completes_an_interrupted_upload(staff, no_pause, again, status):
    smear = staff.register(expected_images=5)
    for file in NORMAL[:2]:
        staff.upload(smear, *file)
    upload = staff.send(f"smears/{smear}/uploads/", expected_images=len(NORMAL[again])).json()["id"]
    for file in NORMAL[again]:
        staff.upload(smear, *file, upload=upload)
    drain()
    assert staff.smear(smear)["status"] == status


def test_a_pause_after_the_blasts_does_not_change_the_flag(pathologist, no_pause):
    smear = pathologist.analysed(drawn(seed=4, blast=3))
    assert pathologist.smear(smear)["flags"]["aml"] == "aml_suspected"
    for file in NORMAL:
        pathologist.upload(smear, *file)
    drain()
    flags = pathologist.sign(smear, flag_decision="confirm", comment="x").json()["flags"]
    assert flags["conclusion"] == "blasts_seen"
    assert [flag["ground"] for flag in flags["raised"]] == ["aml_suspected", "blasts_seen"]


def test_a_long_upload_reads_no_cells_for_each_file_and_its_count_catches_up(staff, no_pause):
    smear = staff.register(expected_images=5000)
    staff.upload(smear, *NORMAL[0])
    with CaptureQueriesContext(connection) as queries:
        staff.upload(smear, *NORMAL[1])
    assert not [query for query in queries if "smears_cell" in query["sql"]]
    assert staff.smear(smear)["flags"]["aml"] == "not_assessed"
    drain()
    assert "4998 files still to come" in staff.smear(smear)["unfinished"]


def test_a_file_that_hangs_its_decoder_is_refused_and_the_next_is_stored(staff, monkeypatch):
    smear = staff.register(expected_images=2)
    with monkeypatch.context() as patch:
        patch.setattr(admission, "MOST_SECONDS", 0.2)
        assert "took too long" in staff.upload(smear, "endless.jpg", endless_jpeg()).json()["detail"]
    assert staff.upload(smear, *NORMAL[0]).status_code == 201
    drain()
    assert staff.smear(smear)["unfinished"] == "1 file could not be stored"
