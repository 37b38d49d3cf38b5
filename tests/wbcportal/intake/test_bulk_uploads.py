"""Bulk uploads, and what people do with held files."""

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.drawings import drawn
from tests.support.zips import altered, zipped
from wbcportal.audit.models import Event
from wbcportal.intake import matching
from wbcportal.intake.models import Arrival, Batch
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import Original

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pause")]


@pytest.fixture
def images(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path  # for the audit trail's checkpoints
    return [data for _, data in drawn(seed=7, lymphocyte=6)]


class Bulk:
    def __init__(self, person, files):
        self.person, self.files = person, files
        self.shown = person.send("bulk-uploads/", paths=list(files)).json()
        self.path = f"bulk-uploads/{self.shown['id']}/"

    def confirm(self, **body):
        self.shown = self.person.send(self.path + "confirm/", **body).json()
        return self

    def send(self, path):
        sent = {"path": path, "file": SimpleUploadedFile("x", self.files[path])}
        return self.person.api.post(f"/api/v1/{self.path}files/", sent)

    def send_all(self):
        return {path: self.send(path).json()["fate"] for path in self.shown["expected"]}


def stored(smear):
    return sorted(Original.objects.filter(smear=smear).values_list("name", flat=True))


def held(person):
    return {each["path"]: each for each in person.get("held-files/")["results"]}


def test_folders_are_matched_by_the_very_accession_and_never_guessed(staff):
    for accession in ("H-1", "H-2", "26/7"):
        staff.register(accession=accession)

    def found(*paths, wrapped=True):
        return [each.reason or each.smear.accession for each in matching.match(paths, wrapped=wrapped)]

    assert found("Mon/am/h-1 /a", "Mon/am/H-2/100x/a", "Mon/am/26_7/a") == ["H-1", "H-2", "26/7"]
    assert found("H-1/a") == found("H-1/oil/a") == ["H-1"]
    assert found("H1/a", "H-1 copy/a", "H-11/a", "H-9/H-1/a") == [matching.NO_ORDER] * 4
    assert found("Mon/H-1.jpg", "Mon/H-1/H-2/a") == [matching.LOOSE, matching.NESTED]
    assert found("Mon/H-1/a", wrapped=False) == [matching.NO_ORDER]


def test_nothing_is_filed_before_it_is_confirmed_and_half_a_folder_never_looks_finished(staff, images):
    smear = staff.register(patient=staff.patient(family_name="Shown"), accession="A")
    bulk = Bulk(staff, {"day/A/1.jpg": images[0], "day/A/2.jpg": images[1], "day/A/Thumbs.db": b""})
    (folder,) = bulk.shown["folders"]
    assert (folder["smear"]["id"], folder["patient"]["family_name"], folder["fates"]) == (
        smear,
        "Shown",
        {"expected": 2},
    )
    assert bulk.send("day/A/1.jpg").status_code == 409 and stored(smear) == []
    bulk.confirm().confirm()
    assert [bulk.send("day/A/1.jpg").json()["fate"] for _ in range(2)] == ["filed", "filed"]
    drain()
    assert "1 file still to come" in staff.sign(smear).json()["detail"]
    assert staff.get(bulk.path)["expected"] == ["day/A/2.jpg"]
    bulk.send("day/A/2.jpg")
    drain()
    assert (staff.smear(smear)["unfinished"], stored(smear)) == ("", ["1.jpg", "2.jpg"])


def test_choosing_the_folder_again_finishes_an_upload_that_was_broken_off(staff, images):
    smear, files = staff.register(accession="A"), {f"A/{number}.jpg": images[number] for number in range(3)}
    Bulk(staff, files).confirm().send("A/1.jpg")
    assert list(Bulk(staff, files).confirm().send_all().values()) == ["filed", "repeated", "filed"]
    drain()
    assert (staff.smear(smear)["unfinished"], len(stored(smear))) == ("", 3)


def test_what_does_not_match_is_held_and_shows_on_the_worklist(staff, images):
    signed = staff.counted({"lymphocyte": 100}, accession="SIGNED")
    assert staff.sign(signed).status_code == 200
    smears = {name: staff.register(accession=name) for name in ("UNTICKED", "MOVED", "OTHERS", "OWNER")}
    staff.upload(smears["OWNER"], "own.jpg", images[5])
    files = {f"{name}/a.jpg": data for name, data in zip(["SIGNED", "UNTICKED", "MOVED", "NONE"], images, strict=False)}
    files |= {"a.jpg": images[4], "OTHERS/a.jpg": images[5]}
    bulk = Bulk(staff, files).confirm(hold=["UNTICKED"])
    assert staff.send(f"smears/{smears['MOVED']}/move/", patient=staff.patient(), reason="Wrong").status_code == 200
    assert set(bulk.send_all().values()) == {"held"}
    assert {path: each["reason"] for path, each in held(staff).items()} == {
        "MOVED/a.jpg": "Its smear has been moved to another patient since it was matched.",
        "NONE/a.jpg": "No order has this accession.",
        "OTHERS/a.jpg": "It is already filed under another patient, in smear OWNER.",
        "SIGNED/a.jpg": "Its smear is signed.",
        "UNTICKED/a.jpg": "Its match was not confirmed.",
        "a.jpg": "It lies in no accession's folder.",
    }
    assert Original.objects.count() == 1
    assert set(Bulk(staff, files).confirm(hold=["UNTICKED", "MOVED"]).send_all().values()) == {"repeated"}
    assert "6 image files are in no smear" in staff.browser.get("/").text

    others = {"files": [held(staff)["OTHERS/a.jpg"]["id"]], "smear": smears["OTHERS"]}
    for reason, expected in [({}, []), ({"reason": "The other is mislabelled"}, ["a.jpg"])]:
        staff.send("held-files/file/", **others, patient=staff.smear(smears["OTHERS"])["patient"], **reason)
        drain()
        assert (stored(smears["OTHERS"]), "OTHERS/a.jpg" in held(staff)) == (expected, not expected)


def test_held_files_are_filed_or_discarded_once_and_that_is_audited(staff, images, django_capture_on_commit_callbacks):
    Bulk(staff, {"X/1.jpg": images[0], "X/2.txt": b"notes"}).confirm().send_all()
    first, second = (each["id"] for each in held(staff).values())
    pictures = [staff.api.get(f"/api/v1/held-files/{each}/picture/").status_code for each in (first, second)]
    assert pictures == [200, 404]
    smear, copy = staff.register(), Arrival.objects.get(pk=first).file.name
    filing = {"files": [first], "smear": smear, "patient": staff.smear(smear)["patient"]}
    assert staff.send("held-files/file/", **filing | {"patient": staff.patient()}).status_code == 409
    assert [staff.send("held-files/file/", **filing).status_code for _ in range(2)] == [202, 409]
    assert "still to come" in staff.smear(smear)["unfinished"]
    with django_capture_on_commit_callbacks(execute=True):
        drain()
    assert (stored(smear), staff.smear(smear)["status"], default_storage.exists(copy)) == (["1.jpg"], "ready", False)
    discarded = [
        staff.send("held-files/discard/", files=[second], reason=why).status_code for why in (" ", "Notes", "x")
    ]
    assert (discarded, held(staff)) == ([400, 204, 409], {})
    events = Event.objects.filter(action__startswith="held.").order_by("pk").values_list("actor", "smear", "reason")
    assert list(events) == [("sam", smear, ""), ("sam", None, "Notes")]


def send_zip(person, data):
    return person.api.post("/api/v1/bulk-uploads/zip/", {"file": SimpleUploadedFile("day.zip", data)})


def test_a_worker_files_a_zip_and_a_damaged_member_holds_its_smear_back(staff, images, monkeypatch):
    monkeypatch.setattr("wbcportal.intake.filing.SLICE", 0)
    whole, damaged = staff.register(accession="A"), staff.register(accession="B")
    names = ["day/A/1.jpg", "day/A/2.jpg", "day/B/1.jpg", "day/B/2.jpg", "day/C/1.jpg"]
    path = f"bulk-uploads/{send_zip(staff, altered(zipped(zip(names, images, strict=False)), 3, crc=0)).json()['id']}/"
    drain()
    assert stored(whole) == []
    staff.send(path + "confirm/")
    drain()
    assert (stored(whole), stored(damaged), list(held(staff))) == (["1.jpg", "2.jpg"], ["1.jpg"], ["day/C/1.jpg"])
    assert [bool(staff.smear(smear)["unfinished"]) for smear in (whole, damaged)] == [False, True]
    assert [each["path"] for each in staff.get(path)["troubles"]] == ["day/B/2.jpg"]
    assert Batch.objects.get().archive == ""
    assert "points outside" in send_zip(staff, zipped([("../A/1.jpg", b"x")])).json()["detail"]
    assert "no ZIP" in send_zip(staff, images[0]).json()["detail"]


def test_held_files_that_a_worker_cannot_file_are_held_again(staff, images, monkeypatch):
    Bulk(staff, {"X/1.jpg": images[0]}).confirm().send_all()
    smear = staff.register()
    monkeypatch.setattr("wbcportal.jobs.queue.ATTEMPTS", 1)
    monkeypatch.setattr("wbcportal.smears.uploads.receive", lambda *args, **options: 1 / 0)
    staff.send("held-files/file/", files=[Arrival.objects.get().pk], smear=smear, patient=staff.smear(smear)["patient"])
    assert held(staff) == {}
    drain()
    assert "could not be filed" in held(staff)["X/1.jpg"]["reason"]
