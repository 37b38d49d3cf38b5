"""One smear over several workers, and workers that are lost on an image."""

from unittest.mock import Mock

import pytest
from django.utils import timezone

from tests.support.drawings import drawn, overlapping
from wbcportal.jobs import queue, sweeper
from wbcportal.jobs.models import Job, Worker
from wbcportal.jobs.worker import drain
from wbcportal.smears import analysing, examining, repeats
from wbcportal.smears.models import Prediction

pytestmark = pytest.mark.slow

FILES = drawn(segmented_neutrophil=4, lymphocyte=2)
COUNTS = {"segmented_neutrophil": 4, "lymphocyte": 2}


class Killed(BaseException):
    pass


def uploaded(person):
    smear = person.register(expected_images=len(FILES))
    for name, data in FILES:
        person.upload(smear, name, data)
    return smear


def work_a_slice(worker):
    Job.objects.update(due_at=timezone.now())
    if job := queue.claim(worker):
        try:
            queue.finish(job, analysing.run(job))
        except Killed:
            sweeper.bury(worker, "the worker stopped answering")
    return job


def test_a_second_worker_takes_other_images_and_the_smear_waits_for_both(staff, monkeypatch):
    Worker.objects.bulk_create(Worker(name=name, seen_at=timezone.now()) for name in ("one", "two"))
    monkeypatch.setattr(examining, "SLICE_IMAGES", 2)
    smear, examine, second = uploaded(staff), analysing.examine, []

    def meanwhile(*arguments):
        monkeypatch.setattr(analysing, "examine", examine)
        second.extend(filter(None, (work_a_slice("two") for _ in FILES)))  # if it leads, it waits for ever
        assert (staff.smear(smear)["status"], len(staff.cells(smear))) == ("analysing", 4)
        return examine(*arguments)

    monkeypatch.setattr(analysing, "examine", meanwhile)
    while work_a_slice("one"):
        pass
    assert second
    assert (staff.smear(smear)["status"], staff.smear(smear)["differential"]["counts"]) == ("ready", COUNTS)
    assert Prediction.objects.count() == len(FILES)
    assert list(Job.objects.values_list("lane", flat=True)) == [0]


@pytest.mark.parametrize("fatal", [[0], [4], [0, 1]])
def test_an_image_that_kills_its_worker_fails_alone(staff, monkeypatch, fatal):
    smear, picture_of = uploaded(staff), examining.picture_of

    def deadly(image, *size):
        if image.original.name in [FILES[index][0] for index in fatal]:
            raise Killed
        return picture_of(image, *size)

    monkeypatch.setattr(examining, "picture_of", deadly)
    while work_a_slice("one"):
        pass
    statuses = [image["status"] for image in staff.get(f"smears/{smear}/images/")]
    assert statuses == ["failed" if index in fatal else "ok" for index in range(len(FILES))]
    assert staff.smear(smear)["status"] == "failed"
    monkeypatch.setattr(examining, "picture_of", picture_of)
    staff.send(f"smears/{smear}/retry/")
    drain()
    assert staff.smear(smear)["differential"]["counts"] == COUNTS


def test_one_retry_is_enough_after_an_outage(staff, monkeypatch):
    monkeypatch.setattr(examining, "SLICE_IMAGES", 3)
    smear = uploaded(staff)
    with monkeypatch.context() as outage:
        outage.setattr(examining, "picture_of", Mock(side_effect=Killed))
        while work_a_slice("one"):
            pass
    assert staff.send(f"smears/{smear}/retry/").status_code == 200
    drain()
    assert (staff.smear(smear)["status"], staff.smear(smear)["differential"]["counts"]) == ("ready", COUNTS)


def test_an_urgent_smear_does_not_wait_while_anothers_cells_are_compared(staff, monkeypatch):
    monkeypatch.setattr("analysis.repeats._AT_A_STRETCH", 1)
    find, urgent = repeats.find, []

    def slowly(smear, meanwhile):
        monkeypatch.setattr(repeats, "find", find)
        stat = staff.register(priority="stat", expected_images=1)
        staff.upload(stat, *FILES[0])
        found = find(smear, meanwhile)
        urgent.append(staff.smear(stat)["status"])
        return found

    monkeypatch.setattr(repeats, "find", slowly)
    smear = staff.analysed(overlapping())
    assert (urgent, staff.smear(smear)["differential"]["leukocytes"]) == (["ready"], 9)
