"""The admin's status page, the log, and the client's address."""

import json
import logging
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.test import Client
from django.utils import timezone

from tests.support.drawings import drawn
from tests.support.people import PASSWORD
from wbcportal.audit import chain, trail
from wbcportal.audit.models import Event
from wbcportal.backup import history
from wbcportal.jobs.models import Job, State, Worker
from wbcportal.ops.logs import Json


def test_the_status_names_each_trouble_and_no_patient(staff, admin, monkeypatch):
    disk = SimpleNamespace(free=10**9, total=10**12)
    monkeypatch.setattr("shutil.disk_usage", lambda path: disk)
    smears = [staff.register(patient=staff.patient(family_name=f"Zymurgy{n}"), expected_images=1) for n in "ab"]
    for smear, file in zip(smears, drawn(lymphocyte=2), strict=True):
        staff.upload(smear, *file)
    Job.objects.filter(subject=smears[0]).update(state=State.FAILED, error="the worker died")
    long_ago = timezone.now() - history.OVERDUE
    plan = Event(at=long_ago, actor="test", action=history.PLANNED, after='{"folder":"/mnt/backups"}')
    chain.append(plan, chain.key())
    trail.record("test", history.FAILED, "The nightly backup failed", reason="No space left on device")

    found, page = admin.get("status/"), admin.browser.get("/settings/status/").text
    assert [(row["kind"], row["waiting"], row["running"]) for row in found["queue"]] == [("analysis", 1, 0)]
    assert [(job["subject"], job["error"]) for job in found["failures"]] == [(smears[0], "the worker died")]
    for problem, words in zip(found["problems"], ["No worker", "nearly full", "No space", "overdue"], strict=True):
        assert words in problem
        assert words in page
    assert "Zymurgy" not in page + json.dumps(found)
    assert "Backup overdue" in admin.browser.get("/lis/").text

    disk.free = 10**11
    Worker.objects.create(name="alive", seen_at=timezone.now())
    Worker.objects.create(name="dead", seen_at=timezone.now() - timedelta(minutes=1))
    trail.record("test", history.MADE, "Made a backup", after={"folder": "/mnt/backups", "free_bytes": 10**12})
    found = admin.get("status/")
    assert (found["problems"], found["workers"]) == ([], 1)
    assert "Backup overdue" not in admin.browser.get("/lis/").text
    trail.record("test", history.RESTORED, "Restored a backup")
    assert ["No nightly backup" in problem for problem in admin.get("status/")["problems"]] == [True]


def test_the_log_ties_an_error_to_its_request_and_has_neither_its_link_nor_its_words(db, caplog, monkeypatch):
    def crash(*arguments, **options):
        raise ValueError("Zymurgy".upper())

    monkeypatch.setattr("django.middleware.csrf.CsrfViewMiddleware.process_view", crash)
    caplog.set_level(logging.INFO, "wbcportal")
    caplog.handler.setFormatter(Json())
    response = Client(raise_request_exception=False).get("/password/1/one-time-key/?q=secret")
    error, request = map(json.loads, caplog.text.splitlines())
    assert error["request_id"] == request["request_id"] == response["X-Request-ID"]
    assert (request["status"], "ValueError" in error["error"]) == (500, True)
    assert not [word for word in ("ZYMURGY", "one-time-key", "q=secret") if word in caplog.text]


@pytest.mark.parametrize(
    ("proxies", "header", "address"),
    [
        (0, "127.0.0.9", "127.0.0.1"),
        (1, "127.0.0.9, 127.0.0.7", "127.0.0.7"),
        (2, "::1,127.0.0.7", "::1"),
        (1, "<b>", "127.0.0.1"),
    ],
)
def test_a_sign_in_is_audited_with_the_address_that_the_proxies_saw(staff, settings, proxies, header, address):
    settings.PROXIES = proxies
    for password in ("wrong", PASSWORD):
        Client().post("/sign-in/", {"username": "sam", "password": password}, headers={"X-Forwarded-For": header})
    latest = Event.objects.order_by("-pk")[:2]
    assert [(event.action, json.loads(event.after)["network_address"]) for event in latest] == [
        ("user.signed_in", address),
        ("user.refused", address),
    ]
