"""A camera's export folder, under a clock that the tests move."""

import os
import time
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from tests.support.drawings import drawn
from tests.support.pyramids import FIELD, write_slide
from wbcportal.audit.models import Event
from wbcportal.intake import camera_folder, watching
from wbcportal.intake.models import SILENCE, Arrival, Fate, Filling, Watch
from wbcportal.intake.watching import PATIENCE, QUIET, SETTLE, Watcher
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import Original, Upload

pytestmark = pytest.mark.usefixtures("no_pause", "db")
DAY = 86_400


class Killed(BaseException):
    pass


class Camera:
    def __init__(self, root):
        self.root, self.now, self.images = root, 0.0, [data for _, data in drawn(seed=7, lymphocyte=6)]

    def save(self, path, data=None, days_ago=0):
        (file := self.root / path).parent.mkdir(exist_ok=True)
        file.write_bytes(self.images.pop() if data is None else data)
        os.utime(file, (time.time() - days_ago * DAY,) * 2)
        return file

    def start(self):
        self.watcher = Watcher(self.root, clock=lambda: self.now)

    def wait(self, seconds=SETTLE):
        self.watcher.poll()
        self.now += seconds
        self.watcher.poll()


@pytest.fixture
def camera(tmp_path):
    (camera := Camera(tmp_path)).start()
    return camera


def stored(smear):
    return [each.read() for each in Original.objects.filter(smear=smear).order_by("pk")]


def held():
    return dict(Arrival.objects.filter(fate=Fate.HELD).values_list("path", "reason"))


def unfinished(person, smear):
    drain()
    return person.smear(smear)["unfinished"]


def test_a_smear_cannot_be_signed_until_its_folder_is_quiet(staff, camera):
    smear, files = staff.register(accession="A"), []
    for name in ("1.jpg", "2.jpg"):
        files.append(camera.save(f"A/{name}"))
        camera.wait(QUIET - 1)
        assert "still to come" in unfinished(staff, smear) and staff.sign(smear, comment="x").status_code == 409
    camera.wait(1)
    assert (unfinished(staff, smear), stored(smear)) == ("", [file.read_bytes() for file in files])
    assert set(Event.objects.filter(action="image.stored").values_list("actor", flat=True)) == {"(watched folder)"}
    assert staff.sign(smear, comment="Short").status_code == 200
    os.utime(files[0], (time.time() + 5,) * 2)
    camera.save("A/late.jpg")
    camera.wait()
    assert held() == {"A/late.jpg": "Its smear is signed."}


@pytest.mark.parametrize("partial", ["cut short", "zeros at its end", "under another name"])
def test_a_file_is_taken_only_when_it_is_complete(staff, camera, partial):
    smear, image = staff.register(accession="A"), camera.images[0]
    half = {"cut short": image[:3000], "zeros at its end": image[:3000].ljust(len(image), b"\0")}.get(partial, image)
    file = camera.save("A/1.jpg" + ".part" * (half is image), half)
    camera.wait(PATIENCE - 1)
    assert stored(smear) == [] and "still to come" in staff.smear(smear)["unfinished"]
    file.unlink()
    camera.save("A/1.jpg", image)
    camera.wait(QUIET)
    camera.wait(0)
    assert (stored(smear), unfinished(staff, smear)) == ([image], "")


def test_a_file_that_stays_cut_short_is_refused_where_people_see_it(staff, camera):
    smear = staff.register(accession="A")
    camera.save("A/1.jpg"), camera.save("A/2.jpg", camera.images[0][:3000])
    camera.wait(PATIENCE)
    camera.wait(0)
    assert unfinished(staff, smear) == "1 file could not be stored"


def test_a_file_that_changes_while_it_is_read_is_not_taken(camera):
    file = camera.save("A/1.jpg")
    stamp = camera_folder.listing(camera.root).files["A/1.jpg"]
    file.write_bytes(b"another")
    with pytest.raises(camera_folder.Changed), camera_folder.snapshot(file, stamp):
        pass


def test_a_slide_is_held_without_being_in_memory_and_is_filed_when_its_order_comes(staff, camera):
    slide = write_slide(camera.save("A/scan.svs"), [[np.full((FIELD, FIELD, 3), 200, np.uint8)] * 2] * 2)
    with slide.open("ab") as file:
        file.writelines([b"x" * 2**20] * 60)
    camera.wait(QUIET - 1)
    assert held() == {}
    tracemalloc.start()
    camera.wait(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(held()) == ["A/scan.svs"] and peak < 20 * 2**20
    smear = staff.register(accession="A")
    camera.wait(0)
    assert Original.objects.values_list("smear", "size", "images__kind").get() == (smear, slide.stat().st_size, "slide")


def test_a_name_that_is_used_again_is_another_image(staff, camera):
    smear, versions = staff.register(accession="A"), []
    for _ in range(2):
        versions.append(camera.save("A/capture.jpg").read_bytes())
        camera.wait()
    assert stored(smear) == versions


def test_images_wait_for_their_order_but_not_for_a_later_specimens(staff, camera):
    image = camera.save("A/1.jpg").read_bytes()
    camera.save("B/1.jpg", days_ago=3), camera.save("R7/1.jpg"), camera.save("loose.jpg")
    camera.wait()
    assert len(held()) == 4
    staff.patient(mrn="R7")
    smears = [staff.register(accession=name, collected_at=timezone.now().isoformat()) for name in ("A", "B", "R7")]
    camera.wait()
    assert [stored(smear) for smear in smears] == [[image], [], []]
    assert held() == {
        "B/1.jpg": watching.TOO_EARLY,
        "R7/1.jpg": watching.TWO_MEANINGS,
        "loose.jpg": "It lies in no accession's folder.",
    }
    camera.wait(QUIET)
    assert unfinished(staff, smears[0]) == ""


def test_a_mistyped_folder_is_not_given_to_the_patient_who_later_gets_that_accession(staff, camera):
    camera.save("H-13/1.jpg")  # of H-12
    camera.wait()
    Arrival.objects.update(at=timezone.now() - timedelta(hours=2))
    smear = staff.register(accession="H-13", collected_at=timezone.now().isoformat())
    camera.wait()
    assert stored(smear) == []
    camera.wait(QUIET)
    assert held() == {"H-13/1.jpg": watching.HERE_BEFORE} and "1 file still to come" in unfinished(staff, smear)


def test_a_smear_is_not_complete_while_part_of_its_folder_is_held(staff, camera):
    smear = staff.register(accession="A", collected_at=timezone.now().isoformat())
    camera.save("A/1.jpg"), camera.save("A/2.jpg", days_ago=400)
    camera.wait(QUIET)
    camera.wait(0)
    assert "1 file still to come" in unfinished(staff, smear)
    staff.send("held-files/file/", files=[Arrival.objects.get().pk], smear=smear, patient=staff.smear(smear)["patient"])
    assert (unfinished(staff, smear), len(stored(smear))) == ("", 2)


def test_old_files_are_left_alone_unless_an_open_order_wants_them(staff, tmp_path):
    camera = Camera(tmp_path)
    camera.save("A/1.jpg", days_ago=3), camera.save("A/last year.jpg", days_ago=365), camera.save("B/1.jpg", days_ago=3)
    camera.start()
    camera.wait()
    smear = staff.register(accession="A", collected_at=(timezone.now() - 3 * watching.OLD).isoformat())
    camera.save("C/copied in.jpg", days_ago=30)
    camera.start()
    camera.wait()
    assert (len(stored(smear)), list(held())) == (1, ["C/copied in.jpg"])


@pytest.mark.parametrize("step", ["smears.uploads.receive", "intake.delivering.hold", "intake.filling.keep_open"])
def test_a_kill_after_any_step_loses_and_doubles_nothing(staff, camera, monkeypatch, step):
    first = staff.register(accession="A")
    camera.save("A/1.jpg"), camera.save("B/1.jpg")
    module, _, name = f"wbcportal.{step}".rpartition(".")
    real, kills = getattr(__import__(module, fromlist=[name]), name), []

    def wait_through_a_kill():
        def dying(*args, **options):
            real(*args, **options)
            raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(f"{module}.{name}", dying)
            try:
                camera.wait()
            except Killed:
                kills.append(step)
        camera.start()
        camera.wait(QUIET)
        camera.wait(QUIET)

    wait_through_a_kill()
    assert list(Arrival.objects.values_list("fate", flat=True)) == ["held"]
    second = staff.register(accession="B")
    wait_through_a_kill()
    assert kills and (len(stored(first)), len(stored(second)), held()) == (1, 1, {})
    assert list(Upload.objects.values_list("expected", "arrived", "settled")) == [(1, 1, True)] * 2
    assert not Filling.objects.exists()


def test_a_share_that_drops_out_does_not_finish_a_smear(staff, camera, tmp_path_factory):
    smear, away = staff.register(accession="A"), tmp_path_factory.mktemp("away") / "A"
    camera.save("A/1.jpg")
    camera.wait()
    (camera.root / "A").rename(away)
    camera.wait(10 * QUIET)
    assert "still to come" in unfinished(staff, smear)
    away.rename(camera.root / "A")
    camera.wait(0)
    assert (unfinished(staff, smear), len(stored(smear))) == ("", 1)


def test_a_person_need_not_wait_and_then_no_file_is_said_to_be_left_out(staff, camera):
    smear = staff.register(accession="A")
    camera.save("A/1.jpg")
    camera.wait()
    staff.send(f"smears/{smear}/uploads/acknowledge/")
    camera.wait()
    assert unfinished(staff, smear) == ""
    camera.wait(QUIET)
    assert Upload.objects.get().given_up == 0


def test_a_share_that_is_mounted_late_is_surveyed_then_and_is_missed_when_it_goes(staff, admin, camera, monkeypatch):
    def warned():
        problems = " ".join(admin.get("status/")["problems"])
        return "camera's folder has not been read" in staff.browser.get("/").text, camera.root.name in problems

    camera.wait()
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path == camera.root)
        camera.save("A/archive.jpg", days_ago=30), camera.save("B/new.jpg")
        camera.wait()
    assert (list(held()), warned()) == (["B/new.jpg"], (False, False))
    Watch.objects.update(read_at=timezone.now() - SILENCE)
    camera.start()
    with pytest.raises(OSError, match="not mounted"):
        camera.wait()
    assert warned() == (True, True)
    watching.forget(Watch.of(camera.root))
    assert warned() == (False, False)
