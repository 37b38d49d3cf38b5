from datetime import timedelta

import pytest
from django.utils import timezone

from tests.slides import drawn
from wbcportal.jobs import queue, sweeper
from wbcportal.jobs.models import Job, Worker
from wbcportal.jobs.worker import drain
from wbcportal.smears import analysing

FILE = drawn(lymphocyte=1)[0]


def waiting_smear(staff, **details):
    smear = staff.register(expected_images=1, **details)
    staff.upload(smear, *FILE)
    return smear


def fall_silent():
    Job.objects.update(claimed_at=timezone.now() - timedelta(minutes=1))
    sweeper.sweep()
    Job.objects.update(due_at=timezone.now())


def test_a_stat_smear_is_claimed_first_and_no_job_twice(staff):
    routine, stat = waiting_smear(staff), waiting_smear(staff, priority="stat")
    assert [queue.claim(name).subject for name in "ab"] == [stat, routine]
    assert queue.claim("c") is None


def test_a_smear_made_stat_while_it_waits_goes_first(staff):
    _, later = waiting_smear(staff), waiting_smear(staff)
    staff.send(f"smears/{later}/", "patch", priority="stat")
    assert queue.claim("a").subject == later


def test_a_silent_workers_job_goes_to_another_and_it_may_save_nothing(staff):
    smear = waiting_smear(staff)
    paused = queue.claim("paused")
    fall_silent()
    drain()
    with pytest.raises(queue.ClaimLost):
        queue.finish(paused, analysing.run(paused))
    assert (staff.smear(smear)["status"], len(staff.cells(smear))) == ("ready", 1)


def test_a_living_worker_keeps_its_job(staff):
    waiting_smear(staff)
    queue.claim("busy")
    Worker.objects.create(name="busy", seen_at=timezone.now())
    fall_silent()
    assert Job.objects.get().state == "running"


def test_three_lost_attempts_fail_a_smear_visibly_and_retry_mends_it(staff):
    smear = waiting_smear(staff)
    for _ in range(3):
        assert staff.smear(smear)["status"] == "analysing"
        queue.claim("dying")
        fall_silent()
    state = staff.smear(smear)
    assert state["status"] == "failed"
    assert state["flags"]["message"] == "Not assessed: the analysis failed: the worker stopped answering"
    assert "Failed" in staff.browser.get("/?view=failed").text
    staff.send(f"smears/{smear}/retry/")
    drain()
    assert staff.smear(smear)["status"] == "ready"


def test_a_file_that_comes_while_the_job_runs_is_not_forgotten(staff, no_pause):
    smear = waiting_smear(staff)
    job = queue.claim("a")
    while analysing.run(job) is not None:
        pass
    staff.upload(smear, *drawn(seed=1, monocyte=1)[0])
    queue.finish(job, None)
    assert staff.smear(smear)["status"] == "analysing"
    drain()
    assert staff.smear(smear)["differential"]["leukocytes"] == 2


def test_health_needs_a_living_worker(db, client):
    assert client.get("/healthz").status_code == 503
    Worker.objects.create(name="a", seen_at=timezone.now())
    assert client.get("/healthz").status_code == 200
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert client.get("/healthz").status_code == 503
