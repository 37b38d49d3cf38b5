"""A reviewer at work, who asks for what the pages ask for, and as often."""

import queue
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.harness.client import Client

SMEAR_SECONDS = 90  # from opening a hundred cells to signing them
RELABEL_SECONDS = 6
POLL_SECONDS = {"review": 2, "worklist": 3, "alert": 5, "session": 15}  # as the pages' scripts have them
CONNECTIONS = 6  # of a browser to one host
BACKGROUND = {"X-Background": "1"}


class Stopped(Exception):
    pass


class Reviewer:
    def __init__(self, stack, number, ready: queue.Queue, stopping: threading.Event):
        self.client, self.rng = Client(stack, f"reviewer{number}"), random.Random(number)
        self.ready, self.stopping, self.signed = ready, stopping, 0
        self.path = self.stamp = self.state = self.cells = None

    def work(self):
        """They begin at different points of their first smear, as on any morning. Until `stopping` is set."""
        seconds = self.rng.uniform(1, SMEAR_SECONDS)
        try:
            self._stay(self.rng.uniform(0, 10), {})
            while True:
                self._review(self._choose(), seconds)
                seconds = SMEAR_SECONDS * self.rng.uniform(0.7, 1.3)
        except Stopped:
            pass

    def _stay(self, seconds, chores):
        """On one page. `chores` maps each thing that is done again and again to its period."""
        start = time.monotonic()
        due = {chore: start + period for chore, period in chores.items()}
        while True:
            chore = min(due, key=due.get, default=None)
            at = min(due.get(chore, start + seconds), start + seconds)
            if self.stopping.wait(at - time.monotonic()):
                raise Stopped
            if at == start + seconds:
                return
            chore()
            due[chore] = time.monotonic() + chores[chore]

    def _open(self, kind, path):
        """A page. Gives the chores that every page has."""
        self.client.ask(kind, "GET", path)
        self._alert()
        return {self._alert: POLL_SECONDS["alert"], self._session: POLL_SECONDS["session"]}

    def _alert(self):
        self.client.ask("alert poll", "GET", "/calls/alert/", headers=BACKGROUND)

    def _session(self):
        self.client.ask("session poll", "GET", "/session/")

    def _worklist(self):
        self.client.ask("worklist poll", "POST", "/", data={"q": ""}, headers=BACKGROUND | {"HX-Request": "true"})

    def _choose(self):
        """From the worklist, or by "Review next". The driver deals the smears, so that no two people take one."""
        chores = self._open("worklist", "/") | {self._worklist: POLL_SECONDS["worklist"]}
        while True:
            self._stay(POLL_SECONDS["worklist"] + 0.5, chores)
            if not self.ready.empty():
                self.client.ask("next smear", "GET", "/smears/next/", allow_redirects=False, expect=[302])
                try:
                    return self.ready.get_nowait()
                except queue.Empty:
                    continue

    def _review(self, smear, seconds):
        self.path, self.stamp, self.cells = f"smears/{smear}/", "", {}
        chores = self._open("smear page", f"/{self.path}")
        self._load("smear's cells")
        sheets = {f"{self.path}sheets/{cell['tile']['sheet']}/" for cell in self.cells.values()}
        with ThreadPoolExecutor(CONNECTIONS) as browser:
            list(browser.map(lambda sheet: self.client.ask("sheet", "GET", sheet), sheets))
        self.client.ask("outlines", "GET", self.path + "outlines/")
        self.client.ask("picture", "GET", f"{self.path}images/{next(iter(self.cells.values()))['image']}/picture/")
        self._stay(seconds, chores | {self._load: POLL_SECONDS["review"], self._relabel: RELABEL_SECONDS})
        if undecided := [cell for cell in self.cells.values() if cell["possible_blast"]]:
            self._relabel(undecided)
        self.client.sign(self.state["smear"], phone=bool(self.state["signing"]["untried"]))
        self._load("after a change")
        self.client.ask("leave", "DELETE", self.path + "review/")
        self.signed += 1

    def _load(self, kind="smear poll"):
        answer = self.client.ask(kind, "GET", self.path + "review/", params={"stamp": self.stamp}).json()
        self.stamp = answer["stamp"]
        if "smear" in answer:
            self.state = answer
            self.cells |= {cell["id"]: cell for cell in answer["cells"]}

    def _relabel(self, cells=None):
        cells = cells or self.rng.sample(list(self.cells.values()), self.rng.randint(1, 3))
        self.client.relabel(self.state["smear"]["id"], cells, self.rng.choice(["lymphocyte", "monocyte"]))
        self._load("after a change")
