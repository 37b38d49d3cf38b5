import errno
import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile, TemporaryUploadedFile
from django.db import connection
from waitress.adjustments import Adjustments

from tests.support.drawings import drawn
from wbcportal.lab import disk
from wbcportal.ops import bodies
from wbcportal.smears.models import Original, Patient, Receipt

NAME, CELL = drawn(lymphocyte=1)[0]


def no_room(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def stored(settings, tmp_path):
    """Lists the file store."""
    settings.MEDIA_ROOT = tmp_path
    return lambda: [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("place", ["os.fsync", "django.core.files.uploadhandler.TemporaryUploadedFile"])
def test_an_upload_to_a_full_disk_leaves_nothing_and_can_be_sent_again(staff, stored, settings, monkeypatch, place):
    smear, settings.FILE_UPLOAD_MAX_MEMORY_SIZE = staff.register(expected_images=1), 0
    (Path(settings.MEDIA_ROOT) / f"smears/{smear}/originals").mkdir(parents=True)

    def upload():
        form = {"file": SimpleUploadedFile(NAME, CELL)}
        return staff.api.post(f"/api/v1/smears/{smear}/images/", form, headers={"Idempotency-Key": "k"})

    with monkeypatch.context() as patch:
        patch.setattr(place, no_room)
        response = upload()
    assert (response.status_code, response.json()["detail"]) == (507, disk.FULL)
    assert (stored(), Original.objects.count(), Receipt.objects.count()) == ([], 0, 0)
    assert "1 file still to come" in staff.smear(smear)["unfinished"]
    assert (upload().status_code, [path.read_bytes() for path in stored()]) == (201, [CELL])


def test_a_full_database_is_said_on_pages_and_in_the_api_and_leaves_no_half_record(staff, monkeypatch):
    def append_to_full_trail(*event, **options):
        with closing(sqlite3.connect(":memory:")) as database, connection.wrap_database_errors:
            database.executescript("PRAGMA max_page_count = 1; CREATE TABLE events (summary)")

    smear, staff.browser.raise_request_exception = staff.register(), False
    monkeypatch.setattr("wbcportal.audit.chain.append", append_to_full_trail)
    page = staff.browser.post("/patients/", {"mrn": "F1", "family_name": "Full", "sex": "F"})
    assert (staff.upload(smear, NAME, CELL).status_code, page.status_code, "disk is full" in page.text) == (
        507,
        507,
        True,
    )
    assert [rows.objects.count() for rows in (Patient, Original, Receipt)] == [1, 0, 0]


def test_a_file_is_on_the_disk_before_it_has_its_name_and_has_only_one(stored, monkeypatch):
    synced = []

    def note(file):
        synced.append((stat.S_ISDIR(os.fstat(file if isinstance(file, int) else file.fileno()).st_mode), exists()))

    def exists():
        return default_storage.exists("a/b")

    monkeypatch.setattr(os, "fsync", note)
    default_storage.save("a/b", ContentFile(b"whole"))
    assert synced == [(True, False), (False, False), (True, True)]
    with TemporaryUploadedFile("b", "", 5, None) as again:
        again.write(b"whole")
        again.flush()
        assert default_storage.save("a/b", again) == "a/b"
    assert [(path.name, path.read_bytes()) for path in stored()] == [("b", b"whole")]


def parsed(length, body=b"", headers=""):
    parser = bodies.Parser(Adjustments())
    parser.received(f"POST / HTTP/1.1\r\nContent-Length: {length}\r\n{headers}\r\n".encode())
    for start in range(0, len(body), 2**18):
        assert not parser.completed
        parser.received(body[start : start + 2**18])
    return parser


def test_a_body_that_cannot_be_spooled_is_read_to_its_end_and_answered(monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", no_room)
    parser = parsed(2**21, bytes(2**21))
    assert (parser.completed, parser.error.to_response()[0]) == (True, "507 Insufficient Storage")


@pytest.mark.parametrize(("length", "kind"), [(2**31, "multipart/form-data; boundary=x"), (2**26, "application/json")])
def test_an_oversized_request_is_refused_by_its_header(client, length, kind):
    parser = parsed(length, headers=f"Content-Type: {kind}\r\nExpect: 100-continue\r\n")
    assert (parser.completed, parser.expect_continue, parser.error.status) == (True, False, 413)
    response = client.generic("POST", "/sign-in/", b"x", kind, CONTENT_LENGTH=str(length))
    assert (response.status_code, response.json()["detail"]) == (413, bodies.TOO_LARGE)
