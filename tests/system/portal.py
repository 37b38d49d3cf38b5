"""The real program, as its users start it and script it."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import psutil
import requests

COMMAND = str(Path(sys.executable).with_name("wbcportal"))
PASSWORD = "a long enough password"
ADD_USER = """
from wbcportal.accounts.actions import add_user
from wbcportal.accounts.tokens import issue_token
print(issue_token(add_user({name!r}, [{role!r}], {password!r}, by="test"), by="test"))
"""


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(pause)
    return result


def query(path, sql):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


class Portal:
    blank = None  # an empty database that is already migrated, for `up` to start from

    def __init__(self, folder, **variables):
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("DJANGO_", "WBC_", "DATABASE_", "REDIS_"))
        }
        self.folder, self.log = folder / "data", folder / "up.log"
        self.env = inherited | {"WBC_DATA_DIR": str(self.folder)} | variables
        self.command, self.url, self.process = [COMMAND], None, None

    def run(self, *arguments, stdin=""):
        return subprocess.run([*self.command, *arguments], env=self.env, input=stdin, text=True, capture_output=True)

    @contextmanager
    def up(self, *options):
        database = self.folder / ("demo" if "--demo" in options else "") / "wbcportal.sqlite3"
        if self.blank and not self.env.get("DATABASE_URL") and not self.folder.exists():
            self.folder.mkdir(0o700)
            database.parent.mkdir(0o700, exist_ok=True)
            shutil.copy(self.blank, database)
        with self.log.open("w") as log:
            command = [*self.command, "up", "--port", "0", *options]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        try:
            wait_for(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
            self.url = re.search(r"running at (\S+)/", self.output)[1]
            yield self
        finally:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)

    @property
    def output(self):
        return self.log.read_text()

    @property
    def demo_passwords(self):
        return dict(re.findall(r"^  (\w+) +(\S+)$", self.output, re.MULTILINE))

    def children(self, role=None):
        found = psutil.Process(self.process.pid).children()
        return [child for child in found if child.status() != psutil.STATUS_ZOMBIE and role in (None, *child.cmdline())]

    def healthy(self):
        try:
            return requests.get(f"{self.url}/healthz").status_code == 200
        except requests.ConnectionError:
            return False

    def script(self, role):
        """A new user's script."""
        added = self.run("shell", "-c", ADD_USER.format(name=f"{role}-script", role=role, password=PASSWORD))
        assert added.returncode == 0, added.stderr
        return Script(self.url, added.stdout.splitlines()[-1])


class Script:
    """Only the calls that the API's manual opens with."""

    def __init__(self, url, token):
        self.url, self.session = url, requests.Session()
        self.session.headers["Authorization"] = f"Token {token}"

    def call(self, method, path, **options):
        return self.session.request(method, f"{self.url}/api/v1/{path}", **options)

    def post(self, path, **options):
        response = self.call("POST", path, **options)
        assert response.ok, response.text
        return response.json()

    def patient(self):
        person = {"mrn": uuid4().hex[:8], "family_name": "Script", "given_name": "A", "birth_date": "1980-01-02"}
        return self.post("patients/", json=person | {"sex": "F"})["id"]

    def register(self, patient=None, **order):
        order |= {"patient": patient or self.patient(), "accession": uuid4().hex[:8]}
        return self.post("smears/", json=order | {"collected_at": "2024-03-01T09:00:00Z"})["id"]

    def upload(self, smear, files):
        for file in files:
            self.post(f"smears/{smear}/images/", files={"file": file}, data={"reason": "Many patients share it"})
        return smear

    def smear(self, smear):
        return self.call("GET", f"smears/{smear}/").json()

    def finished(self, smear):
        return wait_for(lambda: (state := self.smear(smear))["status"] != "analysing" and state, pause=0.1)

    def catch_at_work(self, smear, running):
        """What `running()` returns once it is true. Should the job end before that, the smear is analysed again."""

        def look():
            if not (found := running()) and (state := self.smear(smear))["status"] == "ready":
                layout = "single-cells" if state["layout"] == "fields" else "fields"
                self.call("PATCH", f"smears/{smear}/", json={"layout": layout})
            return found

        return wait_for(look, pause=0)

    def sign(self, state, **fields):
        body = {"revision": state["revision"], "password": PASSWORD} | fields
        return self.call("POST", f"smears/{state['id']}/sign/", json=body)

    def decide_and_sign(self, state):
        """As a pathologist would who agrees with the labels as they stand, and has phoned."""
        path = f"smears/{state['id']}/"
        if cells := [cell for cell in self.call("GET", path + "cells/").json() if cell["possible_blast"]]:
            seen = [{"id": cell["id"], "version": cell["version"]} for cell in cells]
            state = self.post(path + "labels/", json={"edit": str(uuid4()), "cells": seen, "label": "lymphocyte"})
        borne_out = state["flags"]["cells"]["aml"] in ("aml_suspected", "blasts_seen")
        call = {"recipient": "The ward", "reached": True, "read_back": True}
        phoned = {"call": call} if any(not each["closure"] for each in self.call("GET", path + "calls/").json()) else {}
        signed = self.sign(state, flag_decision="confirm" if borne_out else "overrule", comment="Reviewed", **phoned)
        assert signed.ok, signed.text
