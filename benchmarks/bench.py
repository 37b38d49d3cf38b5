"""What the features share at one scale: the inputs, a portal with years of records, a browser, and the stopwatch."""

import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.clock import Running, Starting
from benchmarks.inputs import records
from benchmarks.inputs.images import Images
from benchmarks.table import Row, Timing
from tests.system.portal import COMMAND, PASSWORD, Portal, Script, wait_for
from tests.system.servers import launch_chromium
from wbcportal.ops.folders import DATABASE

PAGE, API, CLI, LIBRARY = "page", "API", "command", "library"
STORED = 10_000  # smears, at the usual size
PATIENCE = 600  # seconds
Size = tuple[int, str]


@dataclass
class Scale:
    """What lasts from one feature to the next."""

    times: int  # the usual size
    images: Images
    first: Callable[[], records.Start]
    rows: dict[tuple[str, str], Row]
    folder: Path

    def small_portal(self) -> Portal:
        """Not yet started, with its user and a few signed smears."""
        portal = Portal(Path(tempfile.mkdtemp(dir=self.folder)), PYTHONPATH=str(Path(__file__).parents[1]))
        shutil.copytree(self.first().folder, portal.folder)
        return portal

    @cached_property
    def large_portal(self) -> Portal:
        portal = self.small_portal()
        records.multiply(portal.folder / DATABASE, STORED * self.times)
        return portal


class Bench(ExitStack):
    """For one group of features. Its portal is started afresh, so that it holds no memory of the last group's."""

    def __init__(self, at: Scale) -> None:
        super().__init__()
        self.at, self.scale, self.images = at, at.times, at.images
        self.stored: Size = (STORED * at.times, "smears stored")
        self.scratch = self.enter_context(tempfile.TemporaryDirectory())

    def time(
        self,
        feature: str,
        interface: str,
        action: Callable[[], object],
        size: Size | None = None,
        *,
        rounds: int = 1,
        grows: bool = True,
        everyday: bool = False,
    ) -> None:
        """Add the median of some rounds to the table. An action that returns a float has timed itself.

        A job that `grows` is ten times as large at ten times the size. One page of a longer list is not.
        """
        words = f"{size[0] // self.scale:,} {size[1]}" if size else ""
        new = Row(feature, interface, words, 10 if grows else 1, everyday)
        row = self.at.rows.setdefault((feature, interface), new)
        try:
            each = [self._once(interface, action) for _ in range(rounds)]
            timing = Timing(median(one.seconds for one in each), max(one.megabytes for one in each))
        except Exception:
            traceback.print_exc()
            if "portal" in vars(self):
                print(self.portal.output[-3000:], file=sys.stderr)
            timing = None
        row.timings[self.scale] = timing
        said = f"{timing.seconds:.3f} s" if timing else "failed"
        print(f"{self.scale:>2}× {feature} ({interface}): {said}", file=sys.stderr, flush=True)

    def _once(self, interface: str, action: Callable[[], object]) -> Timing:
        memory = Running(self.portal.process.pid) if interface in (PAGE, API) else Starting()
        try:
            start, own = time.perf_counter(), action()
            seconds = own if isinstance(own, float) else time.perf_counter() - start
        finally:
            megabytes = memory.stop()
        return Timing(seconds, megabytes)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, *arguments: object, portal: Portal | None = None, stdin: str = "") -> None:
        """A command, which must succeed."""
        command, env = [COMMAND, *map(str, arguments)], portal and portal.env
        done = subprocess.run(command, env=env, input=stdin, text=True, capture_output=True)
        assert not done.returncode, done.stderr or done.stdout[-2000:]

    @cached_property
    def portal(self) -> Portal:
        """The large one, running."""
        wait_for(self.enter_context(self.at.large_portal.up()).healthy, PATIENCE)
        return self.at.large_portal

    @cached_property
    def script(self) -> Script:
        """Of a user with every role."""
        return Script(self.portal.url, self.at.first().token)

    @cached_property
    def page(self) -> Page:
        """Signed in as that user."""
        browser = launch_chromium(self.enter_context(sync_playwright()))
        page = browser.new_page(viewport={"width": 1440, "height": 900}, base_url=self.portal.url)
        page.set_default_timeout(1000 * PATIENCE / 5)
        page.goto("/")
        page.get_by_label("User name").fill(records.USER)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        return page

    def get(self, path: str) -> bytes:
        response = self.script.call("GET", path)
        response.raise_for_status()
        return response.content

    def load(self, addresses: Sequence[str]) -> float:
        """The seconds to the `load` event, for the slowest of some pages."""
        seconds = []
        for address in addresses:
            assert self.page.goto(address).ok, address
            seconds.append(self.page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart") / 1000)
        return max(seconds)

    def until(self, path: str, holds: Callable[[dict], object]) -> dict:
        """Polls the API, ever more slowly, so that the polls take little from the work."""
        start = time.monotonic()
        while not holds(state := self.script.call("GET", path).json()):
            waited = time.monotonic() - start
            assert waited < PATIENCE, state
            time.sleep(min(0.02 + waited / 30, 0.25))
        return state

    def result(self, smear: int) -> dict:
        state = self.until(f"smears/{smear}/", lambda state: state["status"] not in ("empty", "analysing"))
        assert state["status"] == "ready" and state["differential"]["leukocytes"], state
        return state

    def void(self, smear: int) -> None:
        """So that its images may be sent again, for another patient."""
        self.script.post(f"smears/{smear}/void/", json={"reason": "A benchmark"})
