"""`wbcportal up` and the other commands, as processes."""

import random
import signal
import socket
import stat
import subprocess
import sys

import psutil
import pytest

from tests.support.drawings import drawn
from tests.support.real_images import mature_barcelona_cells, needs_real_images
from tests.system.portal import PASSWORD, query, wait_for

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


def test_killed_processes_come_back_and_no_job_is_lost(portal):
    with portal.up():
        script = portal.script("staff")
        smear = script.upload(script.register(expected_images=100), drawn(**NORMAL))
        running = "SELECT 1 FROM jobs_job WHERE state = 'running'"
        script.catch_at_work(smear, lambda: query(portal.folder / "wbcportal.sqlite3", running))
        for child in portal.children():
            child.kill()
        wait_for(lambda: portal.output.count("is restarted") >= 2 and portal.healthy())
        state = script.finished(smear)
        assert state["flags"]["message"] == "No blasts seen in 100 cells"
        assert script.sign(state).status_code == 200
    assert "Traceback" not in portal.output


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_it_leaves_no_process_behind(portal, how):
    with portal.up():
        wait_for(portal.healthy)
        children = portal.children()
        assert len(children) >= 2
        portal.process.send_signal(how)
        assert portal.process.wait(30) == (-how if how == signal.SIGKILL else 0)

        def gone(child):
            try:
                return child.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        wait_for(lambda: all(map(gone, children)), seconds=30)
    assert "Traceback" not in portal.output


def test_the_demo_never_touches_a_laboratorys_data(portal):
    assert portal.run("adduser", "real", "--role", "staff").returncode == 0
    portal.env["DATABASE_URL"] = f"sqlite:///{portal.folder / 'wbcportal.sqlite3'}"
    with portal.up("--demo"):
        assert sorted(portal.demo_passwords) == ["admin", "pathologist", "staff"]
        wait_for(lambda: query(portal.folder / "demo/wbcportal.sqlite3", "SELECT 1 FROM smears_smear"))
        assert "no user named staff" in portal.run("token", "staff").stderr
        assert portal.run("token", "staff", "--demo").returncode == 0
    assert query(portal.folder / "wbcportal.sqlite3", "SELECT username FROM accounts_user") == [("real",)]
    assert not query(portal.folder / "wbcportal.sqlite3", "SELECT 1 FROM smears_smear")
    assert not [path for path in portal.folder.rglob("*") if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def test_commands_name_the_cause_of_a_refusal(portal):
    def refusal(*arguments, stdin=""):
        result = portal.run(*arguments, stdin=stdin)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        return result.stderr

    add = ("--role", "staff", "--password-stdin")
    assert "too short" in refusal("adduser", "sam", *add, stdin="\n")
    portal.env["PYTHONIOENCODING"] = "cp1252"  # as in a pipe on Windows
    assert portal.run("adduser", "jiř", *add, stdin=PASSWORD).returncode == 0
    assert "taken" in refusal("adduser", "JIŘ", *add, stdin=PASSWORD)
    assert "Did you mean analyze?" in refusal("analyse")
    assert "unrecognized arguments: --dem" in refusal("token", "sam", "--dem")  # or it would act on the laboratory
    assert "needs --demo" in refusal("up", "--samples", ".")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refusal("up", "--port", str(taken.getsockname()[1]))
    with portal.up():
        assert f"already running, at {portal.url}" in refusal("up", "--port", "0")


def test_analyze_needs_neither_django_nor_a_data_folder(portal, tmp_path):
    name, data = drawn(lymphocyte=1)[0]
    (tmp_path / name).write_bytes(data)
    program = "import sys; sys.modules['django'] = None; from wbcportal.cli import main; main()"
    command = [sys.executable, "-c", program, "analyze", "--json", tmp_path / name]
    assert b'"lymphocyte": 1' in subprocess.check_output(command, env=portal.env)
    assert not portal.folder.exists()


@needs_real_images
def test_a_real_normal_smear_is_clear_and_staff_sign_it(portal):
    files = [(path.name, path.read_bytes()) for path in random.Random(0).sample(mature_barcelona_cells(), 100)]
    with portal.up():
        script = portal.script("staff")
        state = script.finished(script.upload(script.register(expected_images=100), files))
        assert state["flags"]["message"] == "No blasts seen in 100 cells"
        assert script.sign(state, comment="Checked").status_code == 200
