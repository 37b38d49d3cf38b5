"""Data from the released version, the chain under concurrent writers, and `verify`, on both databases."""

import csv
import hashlib
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.system.portal import PASSWORD, Portal, Script, wait_for
from tests.system.servers import postgresql

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def postgres():
    with postgresql() as url:
        yield url


def run(env, module, *arguments):
    result = subprocess.run([sys.executable, "-m", module, *arguments], env=env, cwd=ROOT, capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_released_data_opens_whole_and_sealed_and_the_chain_holds_under_writers(database, request, tmp_path):
    url = request.getfixturevalue("postgres") if database == "postgresql" else ""
    portal = Portal(tmp_path, DATABASE_URL=url)
    env = portal.env | {"DJANGO_SETTINGS_MODULE": "wbcportal.settings"}
    assert "nothing to check" in portal.run("verify").stderr
    run(env, "tests.system.programs.released")
    rows = json.loads((ROOT / "tests/system/programs/released.json").read_text())["rows"]
    [released] = [row["fields"] for row in rows if row["model"] == "smears.report"]
    events = [row["fields"] for row in rows if row["model"] == "audit.event"]

    checked = portal.run("verify")
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert f"checkpoints: 1, events: {len(events)}, reports: 1, PDFs: 0, images: 2" in checked.stdout
    if url:  # the copy from before the upgrade comes back as it was
        earlier = Portal(tmp_path / "earlier")
        assert earlier.run("restore", checked.stderr.split(" is in ")[1].strip()).returncode == 0
        with closing(sqlite3.connect(earlier.folder / "wbcportal.sqlite3")) as copy:
            assert copy.execute("SELECT snapshot FROM smears_report").fetchall() == [(released["snapshot"],)]
            assert copy.execute("SELECT name FROM django_migrations WHERE app = 'audit'").fetchall() == [
                ("0001_initial",)
            ]
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                copy.execute("DELETE FROM audit_event")
    with portal.up():
        pat = Script(portal.url, portal.run("token", "pat").stdout.splitlines()[-1])
        [report] = pat.call("GET", "smears/1/reports/").json()
        assert (report["snapshot"], pat.smear(1)["status"]) == (released["snapshot"], "signed")
        assert hashlib.sha256(report["snapshot"].encode()).hexdigest() == released["sha256"]
        history = [event["summary"] for event in pat.call("GET", "smears/1/history/").json()]
        summaries = [event["summary"] for event in events if event["smear"] == 1]
        assert history[: len(summaries)] == summaries
        review = pat.call("GET", "smears/1/review/").json()
        assert (review["patient"]["family_name"], len(review["cells"])) == ("Dvořáková", 5)
        assert wait_for(lambda: pat.smear(2)["differential"].get("wbc_reference")) == [4, 10]  # the workers' doing
        ada = Script(portal.url, portal.run("token", "ada").stdout.splitlines()[-1])
        assert [row["state"] for row in ada.call("GET", "lis/outbox/").json()["results"]] == ["unsent"]
        [row] = csv.DictReader(ada.call("GET", "cohorts/export.csv").text.splitlines())
        assert (row["conclusion"], row["blasts_count"], row["wbc"]) == ("aml_suspected", "3", "12.5")
        assert pat.sign(pat.smear(2), comment="Short").status_code == 200

        pat.post("smears/1/amend/", json={"reason": "A second look"})
        unchanged = pat.post("smears/1/amend/abandon/", json={"reason": "It was right"})
        refiling = {"revision": unchanged["revision"], "password": PASSWORD, "reason": "x", "patient": pat.patient()}
        refiled = pat.smear(pat.post("smears/1/retract/", json=refiling)["refiled_as"])
        assert refiled["differential"]["counts"] == report["content"]["differential"]["counts"]

    if url:
        run(env, "tests.system.programs.rivals")
    run(env, "tests.system.programs.writers")
    assert portal.run("verify").returncode == 0
    with closing(psycopg.connect(url) if url else sqlite3.connect(portal.folder / "wbcportal.sqlite3")) as owner:
        with pytest.raises((psycopg.IntegrityError, sqlite3.IntegrityError), match="append-only"):
            owner.execute("UPDATE audit_event SET actor = 'x'")
        owner.rollback()
        owner.execute("DROP TRIGGER " + ("audit_event_append_only ON audit_event" if url else "audit_event_no_delete"))
        owner.execute("DELETE FROM audit_event WHERE id = 3 OR action = 'test.last'")
        owner.execute("DELETE FROM audit_end")
        owner.commit()
    checked = portal.run("verify")
    assert checked.returncode == 1
    assert checked.stdout.startswith("Event 3 was removed.\nThe trail was cut off after event")
