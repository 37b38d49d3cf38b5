from datetime import timedelta
from unittest import mock

import pytest
from django.db import OperationalError
from django.utils import timezone

from tests.support.drawings import drawn
from wbcportal.jobs import queue, sweeper, worker
from wbcportal.jobs.models import Job, Worker
from wbcportal.jobs.worker import drain
from wbcportal.smears import analysing
from wbcportal.smears.uploads import GATHER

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


def test_files_collect_between_slices_and_the_last_one_ends_the_wait(staff):
    smear, files = staff.register(expected_images=3), drawn(lymphocyte=3)
    staff.upload(smear, *files[0])
    for file, waits in [(files[1], True), (files[2], False)]:
        Job.objects.update(due_at=timezone.now())
        job = queue.claim("a")
        more_in, sent = analysing.run(job), timezone.now()
        staff.upload(smear, *file)
        queue.finish(job, more_in)
        assert Job.objects.get().due_at >= sent + timedelta(seconds=GATHER) if waits else queue.due().exists()


@pytest.mark.parametrize("next_step", [worker.look_around, worker.work])
def test_a_job_whose_end_could_not_be_written_is_put_back_by_its_worker(staff, monkeypatch, next_step):
    monkeypatch.setattr(worker, "close_old_connections", lambda: None)  # the test is one transaction
    smear = waiting_smear(staff)
    with mock.patch.object(queue, "saving", side_effect=OperationalError), pytest.raises(OperationalError):
        drain()
    assert Job.objects.get().state == "running"
    next_step()
    drain()
    assert staff.smear(smear)["status"] == "ready"


def test_a_worker_that_looks_around_leaves_the_job_in_hand_alone(staff, monkeypatch):
    monkeypatch.setattr(worker, "close_old_connections", lambda: None)
    waiting_smear(staff)
    monkeypatch.setattr(analysing, "run", lambda job: worker.look_around())
    worker.work()
    assert list(Job.objects.values_list("state", "error")) == [("done", "")]


def test_a_job_that_cannot_be_put_back_holds_up_no_other(staff):
    stuck, _ = waiting_smear(staff), waiting_smear(staff)
    queue.claim("dead"), queue.claim("dead")
    release = queue.release
    with mock.patch.object(queue, "release", lambda job, why: 1 / 0 if job.subject == stuck else release(job, why)):
        fall_silent()
    assert list(Job.objects.order_by("subject").values_list("state", flat=True)) == ["running", "waiting"]


def test_a_worker_that_starts_while_the_database_is_away_still_gets_a_heartbeat(monkeypatch):
    monkeypatch.setattr(analysing, "prepare", mock.Mock(side_effect=OperationalError))
    monkeypatch.setattr(worker, "connection_created", mock.Mock())
    with mock.patch.object(worker.threading, "Thread") as thread:
        worker.worker_init.send(None)
    assert [call.kwargs["args"][1] for call in thread.call_args_list] == [worker.beat, worker.look_around]


def test_a_job_for_which_no_message_comes_is_done_all_the_same(staff):
    smear = waiting_smear(staff)
    Job.objects.update(due_at=timezone.now() - timedelta(seconds=4))
    worker.look_around()
    assert staff.smear(smear)["status"] == "ready"


def test_health_needs_a_living_worker(db, client):
    assert client.get("/healthz").status_code == 503
    Worker.objects.create(name="a", seen_at=timezone.now())
    assert client.get("/healthz").status_code == 200
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert client.get("/healthz").status_code == 503
