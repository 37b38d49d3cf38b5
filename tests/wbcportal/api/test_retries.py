from datetime import timedelta
from unittest import mock

import pytest
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, InterfaceError, OperationalError
from django.utils import timezone

from tests.support.drawings import drawn
from tests.support.people import PASSWORD
from wbcportal.accounts.models import User
from wbcportal.api.models import KeyedCall
from wbcportal.lab.models import Site
from wbcportal.smears import registration
from wbcportal.smears.models import Original, Patient, Report, Upload

PATIENT = {"mrn": "1", "family_name": "Once"}


def keyed(person, path, body, key="k1"):
    return person.api.post(f"/api/v1/{path}", body, content_type="application/json", headers={"Idempotency-Key": key})


def test_a_call_that_comes_again_gets_its_first_answer_and_changes_nothing(staff):
    counted, empty = staff.counted({"lymphocyte": 100}), staff.register()
    signature = {"revision": staff.smear(counted)["revision"], "password": PASSWORD}
    for path, body in [
        ("patients/", PATIENT),
        (f"smears/{empty}/uploads/", {"expected_images": 3}),
        (f"smears/{counted}/sign/", signature),
    ]:
        first, again = (keyed(staff, path, body, key=path) for _ in range(2))
        assert first.status_code in (200, 201)
        assert (again.status_code, again.json()) == (first.status_code, first.json())
        assert [answer.get("Idempotent-Replayed") for answer in (first, again)] == [None, "true"]
    assert [rows.count() for rows in (Patient.objects.filter(mrn="1"), Upload.objects, Report.objects)] == [1, 1, 1]


def test_a_file_is_compared_by_its_bytes(staff):
    smear, [(_, one), (_, other)] = staff.register(), drawn(lymphocyte=2)

    def upload(data):
        form = {"file": SimpleUploadedFile("cell.jpg", data)}
        return staff.api.post(f"/api/v1/smears/{smear}/images/", form, headers={"Idempotency-Key": "k"}).status_code

    assert [upload(one), upload(one), upload(other)] == [201, 201, 409]
    assert Original.objects.get().read() == one


def test_a_key_belongs_to_one_call_of_one_user_for_a_day(staff, pathologist):
    assert keyed(staff, "patients/", PATIENT).status_code == 201
    assert "different call" in keyed(staff, "patients/", PATIENT | {"mrn": "2"}).json()["detail"]
    assert staff.api.patch("/api/v1/patients/", headers={"Idempotency-Key": "k1"}).status_code == 405
    assert keyed(pathologist, "patients/", PATIENT | {"mrn": "2"}).status_code == 201
    KeyedCall.objects.update(at=timezone.now() - timedelta(hours=25))
    assert keyed(staff, "patients/", PATIENT | {"mrn": "3"}).status_code == 201
    assert KeyedCall.objects.count() == 1


def test_a_token_or_an_invitation_is_made_once_and_not_kept(admin):
    for path, body in [("tokens/", {"password": PASSWORD}), ("users/", {"username": "new", "roles": ["staff"]})]:
        assert keyed(admin, path, body, key=path).status_code == 201
        assert "held a secret" in keyed(admin, path, body, key=path).json()["detail"]
    assert list(KeyedCall.objects.values_list("answer", flat=True)) == ["", ""]


def test_a_refusal_frees_its_key(staff):
    assert keyed(staff, "patients/", {"mrn": "1"}).status_code == 400
    assert keyed(staff, "patients/", PATIENT).status_code == 201


def test_a_call_that_was_cut_off_is_not_made_twice(staff):
    with mock.patch.object(registration, "register_patient", side_effect=MemoryError), pytest.raises(MemoryError):
        keyed(staff, "patients/", PATIENT)
    assert "cut off" in keyed(staff, "patients/", PATIENT).json()["detail"]


def test_a_stored_answer_still_needs_the_role(staff):
    keyed(staff, "patients/", PATIENT)
    User.objects.update(roles=["admin"])
    assert keyed(staff, "patients/", PATIENT).status_code == 403


@pytest.mark.parametrize("key", ["", "two words", "ř", "k" * 201])
def test_a_key_that_cannot_be_kept_is_refused(staff, key):
    assert "Idempotency-Key is 1 to 200" in keyed(staff, "patients/", PATIENT, key).json()["detail"]
    assert not Patient.objects.exists()


@pytest.mark.parametrize("error", [OperationalError, InterfaceError])
def test_a_database_that_is_away_is_a_503_which_a_page_tries_again(staff, error):
    staff.api.raise_request_exception = staff.browser.raise_request_exception = False
    with mock.patch.object(Site, "current", side_effect=error):
        answers = [staff.send("patients/", **PATIENT), staff.browser.get("/")]
    assert [(each.status_code, "database is not answering" in each.text) for each in answers] == [(503, True)] * 2


@pytest.mark.parametrize(("error", "status"), [(OperationalError, 503), (DatabaseError, 400)])
def test_a_session_that_cannot_be_saved_is_the_requests_fault_only_if_it_is_gone(staff, error, status):
    staff.browser.raise_request_exception = False
    with mock.patch.object(Session, "save", side_effect=error):
        assert staff.browser.post("/api/v1/patients/", PATIENT, "application/json").status_code == status
