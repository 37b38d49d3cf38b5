"""The processes that docker-compose.yml starts, on a real PostgreSQL and a real Redis."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from redis import Redis

from tests.slides import drawn
from tests.system.portal import COMMAND, Portal, Script, wait_for
from tests.system.servers import free_port, postgresql, redis, running

LEUKAEMIC = {"blast": 40, "lymphocyte": 60}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def test_the_main_job_survives_a_dead_worker_and_a_dead_broker(stack, tmp_path):
    redis_port, web_port = free_port(), free_port()
    url = stack.enter_context(postgresql())
    database = stack.enter_context(psycopg.connect(url, autocommit=True))
    portal = Portal(tmp_path, DATABASE_URL=url, REDIS_URL=f"redis://127.0.0.1:{redis_port}/0")
    portal.url = f"http://127.0.0.1:{web_port}"

    def start(*command, **variables):
        return stack.enter_context(running(*command, env=portal.env | variables))

    broker = stack.enter_context(redis(redis_port))
    assert portal.run("migrate").returncode == 0
    start(sys.executable, "-m", "gunicorn", "wbcportal.wsgi", f"--bind=127.0.0.1:{web_port}", "--workers=2")
    start(COMMAND, "scheduler")
    workers = {name: start(COMMAND, "worker", WBC_WORKER_NAME=name) for name in ("one", "two")}
    wait_for(portal.healthy)
    staff, pathologist, admin = (portal.script(role) for role in ("staff", "pathologist", "admin"))

    # Every file twice, from four connections at once.
    smear, token = staff.register(expected_images=100), staff.session.headers["Authorization"].split()[1]
    files = [file for file in drawn(**LEUKAEMIC) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda lane: Script(portal.url, token).upload(smear, files[lane::4]), range(4)))
    assert Redis(port=redis_port).info("commandstats")["cmdstat_lpush"]["calls"] > 0
    assert staff.finished(smear)["differential"]["counts"] == LEUKAEMIC

    running_on = "SELECT worker FROM jobs_job WHERE state = 'running'"
    busy = staff.catch_at_work(smear, lambda: database.execute(running_on).fetchone())
    workers[busy[0]].kill()
    state = staff.finished(smear)
    assert (state["status"], state["differential"]["counts"]) == ("ready", LEUKAEMIC)
    assert staff.sign(state).status_code == 403
    call = {"recipient": "The ward", "reached": False}
    assert pathologist.sign(state, flag_decision="confirm", comment="Agreed", call=call).status_code == 200
    assert "aml_suspected,confirm" in admin.call("GET", "cohorts/export.csv").text

    broker.kill()
    later = staff.upload(staff.register(expected_images=2), drawn(lymphocyte=2))
    stack.enter_context(redis(redis_port))
    assert staff.finished(later)["differential"]["counts"] == {"lymphocyte": 2}

    for statement in ("UPDATE audit_event SET actor = 'x'", "DELETE FROM smears_report", "TRUNCATE audit_event"):
        with pytest.raises(psycopg.IntegrityError, match="append-only"):
            database.execute(statement)
    assert not list(portal.folder.glob("*.sqlite3"))


def test_up_runs_on_postgresql_and_redis_too(stack, tmp_path):
    stack.enter_context(redis(port := free_port()))
    portal = Portal(tmp_path, DATABASE_URL=stack.enter_context(postgresql()), REDIS_URL=f"redis://127.0.0.1:{port}/0")
    with portal.up():
        staff = portal.script("staff")
        smear = staff.upload(staff.register(expected_images=4), drawn(lymphocyte=4))
        state = staff.finished(smear)
        staff.post(f"smears/{smear}/second-opinion/")
        review = wait_for(lambda: (r := staff.call("GET", f"smears/{smear}/review/").json())["opinion"]["seen"] and r)
        assert [(cell["label"], cell["disputed"]) for cell in review["cells"]] == [("lymphocyte", False)] * 4
        cells = staff.call("GET", f"smears/{smear}/cells/").json()
        assert [cell["measurements"]["diameter_um"] > 6 for cell in cells] == [True] * 4
        assert staff.sign(state, comment="Short").status_code == 200
    assert not list(portal.folder.glob("*.sqlite3"))
