"""The processes that docker-compose.yml starts, on real servers: PostgreSQL, Redis, Caddy and an S3 store."""

import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from uuid import UUID

import psycopg
import pytest
import requests
from django.core.files.base import ContentFile
from redis import Redis

from tests.support.drawings import drawn
from tests.system.compose import ROOT, Compose, from_conda_forge, seaweed
from tests.system.portal import PASSWORD, Portal, Script, wait_for
from tests.system.servers import free_port, postgresql
from wbcportal.ops.s3 import Bucket

LEUKAEMIC = {"blast": 12, "lymphocyte": 18}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def succeed(portal, *arguments):
    result = portal.run(*arguments, stdin=PASSWORD)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def rows(portal, *queries):
    with closing(sqlite3.connect(portal.folder / "wbcportal.sqlite3")) as database:
        return [database.execute(query).fetchall() for query in queries]


def test_a_portal_at_work_moves_to_the_production_stack_survives_faults_there_and_moves_back(stack, tmp_path):
    bucket = stack.enter_context(seaweed(tmp_path / "s3")) if shutil.which("weed") else dict
    small, backups, cells = Portal(tmp_path), tmp_path / "backups", drawn(**LEUKAEMIC)
    roles = ("--role", "pathologist", "--role", "admin")
    with small.up(), ThreadPoolExecutor() as pool:
        succeed(small, "adduser", "pat", *roles, "--password-stdin")
        pat = Script(small.url, token := succeed(small, "token", "pat").splitlines()[-1])
        pat.decide_and_sign(pat.finished(signed := pat.upload(pat.register(expected_images=4), cells[-4:])))
        assert pat.call("PATCH", "lis/", json={"host": "127.0.0.1", "port": free_port()}).ok
        views = [f"smears/{signed}/{view}" for view in ("cells/", "outlines/", "reports/", "reports/1/hl7/")]
        [[(sheet,), *_]] = rows(small, "SELECT id FROM smears_sheet")
        views += [f"smears/{signed}/sheets/{UUID(sheet)}/", f"smears/{signed}/reports/1/pdf/"]
        before = [pat.call("GET", view).content for view in views]
        backing_up = pool.submit(succeed, small, "backup", backups, "--passphrase-stdin")
        while not backing_up.done():
            pat.finished(pat.upload(pat.register(expected_images=1), cells[:1]))
        backing_up.result()

    database = stack.enter_context(psycopg.connect(url := stack.enter_context(postgresql()), autocommit=True))
    compose = Compose(stack, tmp_path / "compose", url, **bucket())
    assert compose.start("migrate").wait() == 0
    assert "Nothing goes to the LIS" in succeed(compose.machine("migrate"), "restore", backups, "--passphrase-stdin")
    for key in ("audit", "secret"):
        compose.dotenv[f"WBC_{key.upper()}_KEY"] = (compose.machine("migrate").folder / f"{key}.key").read_text()
    broker, workers = compose.start_redis(), {name: compose.start("worker", name) for name in ("one", "two")}
    compose.start("web"), compose.start("scheduler")
    authority = compose.start_proxy()
    for service in (["scheduler"], ["worker", "one"], ["worker", "two"], ["web"]):
        wait_for(lambda service=service: compose.healthy(*service), pause=0.3)

    def connect():
        script = Script(compose.url, token)
        script.session.verify, script.session.trust_env = authority, False
        return script

    pat = connect()
    assert [pat.call("GET", view).content for view in views] == before
    assert (before[-2][:2], before[-1][:4]) == (b"\xff\xd8", b"%PDF")
    carried = database.execute("SELECT DISTINCT smear_id FROM smears_image WHERE smear_id > %s", [signed]).fetchall()
    assert {pat.finished(smear)["differential"]["leukocytes"] for (smear,) in carried} == {1}

    # Every file twice, from four connections at once.
    smear, files = pat.register(expected_images=len(cells)), [file for file in cells for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda lane: connect().upload(smear, files[lane::4]), range(4)))
    assert Redis(port=compose.ports["redis"]).info("commandstats")["cmdstat_lpush"]["calls"] > 0
    assert pat.finished(smear)["differential"]["counts"] == LEUKAEMIC

    running_on = "SELECT worker FROM jobs_job WHERE state = 'running'"
    workers[pat.catch_at_work(smear, lambda: database.execute(running_on).fetchone())[0]].kill()
    succeed(compose.machine("scheduler"), "backup", backups, "--passphrase-stdin")
    succeed(back := Portal(tmp_path / "back"), "restore", backups, "--passphrase-stdin")
    assert "No fault found" in succeed(back, "verify")
    exact = [f"SELECT * FROM {table} WHERE id = 1" for table in ("reports_printout", "audit_event")]
    exact += [f"SELECT * FROM smears_{table} WHERE smear_id = {signed}" for table in ("original", "sheet", "cell")]
    assert rows(back, *exact) == rows(small, *exact)
    assert rows(back, "SELECT 1 FROM jobs_job WHERE state = 'running'") == [[]]

    state = pat.finished(smear)
    assert (state["status"], state["differential"]["counts"]) == ("ready", LEUKAEMIC)
    pat.decide_and_sign(state)
    assert "aml_suspected,confirm" in pat.call("GET", "cohorts/export.csv").text
    held = pat.call("GET", "lis/outbox/").json()["results"][0]
    assert (held["state"], held["attempts"]) == ("waiting", 0)
    broker.kill()
    later = pat.upload(pat.register(expected_images=2), drawn(lymphocyte=2))
    compose.start_redis()
    assert pat.finished(later)["differential"]["counts"] == {"lymphocyte": 2}

    # The client's address is the one that the proxy saw, whatever the client claims.
    adapter = requests.adapters.HTTPAdapter()
    adapter.init_poolmanager(1, 1, source_address=("127.0.0.7", 0))
    pat.session.mount("https://", adapter)
    answer = pat.call("GET", "status/", headers={"X-Forwarded-For": "127.0.0.9"})
    assert (answer.json()["database"], "Strict-Transport-Security" in answer.headers) == ("PostgreSQL", True)
    logs = {name: compose.machine("web", name).output for name in ("web", "scheduler", "one", "two")}
    lines = {name: [json.loads(line) for line in log.splitlines()] for name, log in logs.items()}
    [line] = [line for line in lines["web"] if line.get("request_id") == answer.headers["X-Request-ID"]]
    assert (line["client"], line["route"], line["status"]) == ("127.0.0.7", "api/v1/status/", 200)

    assert "No fault found" in succeed(compose.machine("web"), "verify")
    for statement in ("UPDATE audit_event SET actor = 'x'", "DELETE FROM smears_report", "TRUNCATE audit_event"):
        with pytest.raises(psycopg.IntegrityError, match="append-only"):
            database.execute(statement)
    assert not list(compose.folder.glob("*/data/*.sqlite3"))
    assert bool(list(compose.folder.glob("*/data/files"))) == ("WBC_S3_URL" not in compose.dotenv)


def test_a_bucket_is_private_keeps_its_checkpoints_and_fails_as_a_disk_does(tmp_path):
    with seaweed(tmp_path / "s3") as ready:
        url, *keys = ready().values()
        bucket, data = Bucket(url, *keys, "us-east-1"), os.urandom(9_000_000)  # large enough to go up in parts
        assert bucket.save("a/slide", ContentFile(data)) == "a/slide"
        for content in (b"first", b"second"):
            bucket.save("audit/000000/checkpoint", ContentFile(content))
        assert bucket.open("audit/000000/checkpoint").read() == b"first"
        with bucket.open("a/slide") as file:
            assert hashlib.file_digest(file, "sha256").digest() == hashlib.sha256(data).digest()
            file.seek(-300_000, io.SEEK_END)
            assert (file.read(5), file.read(), file.size) == (data[-300_000:][:5], data[-299_995:], len(data))
        assert [entry[:2] for entry in bucket.inventory("a/")] == [("a/slide", len(data))]
        assert requests.get(f"{url}/a/slide").status_code == 403
        with pytest.raises(FileNotFoundError):
            bucket.open("a/none")
        with pytest.raises(OSError, match="refused"):
            Bucket(url, keys[0], "a wrong one", "us-east-1").open("a/slide")


def test_compose_accepts_the_file_and_has_no_default_secret():
    def config(**dotenv):
        command = [from_conda_forge("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
        return subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]} | dotenv, capture_output=True)

    assert b"set POSTGRES_PASSWORD" in config(WBC_URL="https://localhost").stderr
    given = config(WBC_URL="https://localhost", POSTGRES_PASSWORD="x", COMPOSE_PROFILES="camera")
    services = json.loads(given.stdout)["services"]
    assert list(services["migrate"]["depends_on"]) == ["postgres"]  # so it can finish a restore that blocks the rest
    backups = {name: v for name, each in services.items() for v in each.get("volumes", []) if v["target"] == "/backups"}
    assert [name for name in sorted(backups) if backups[name].get("read_only")] == ["migrate", "web", "worker"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert [name for name, each in services.items() if [p for p in each.get("ports", []) if "host_ip" not in p]] == [
        "proxy"
    ]
