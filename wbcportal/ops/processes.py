"""The processes of `wbcportal up`: started together, restarted when they die, and never left behind."""

import logging
import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

from django.conf import settings
from django.db import DatabaseError, close_old_connections

from wbcportal.jobs.sweeper import bury

SUPERVISED = "WBC_SUPERVISED"
RESTART_PAUSE = 1.0  # seconds from one start of a process to its next
FROZEN = 20.0  # seconds without a pulse. Such a process may hold SQLite's one lock, for which others wait 30 s.

log = logging.getLogger(__name__)


def follow_supervisor() -> None:
    """In a child: give a pulse, and exit when the pipe from the supervisor closes, as it does if that is killed."""

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(0)

    def pulse() -> None:
        with suppress(OSError):
            while os.write(1, b"."):
                time.sleep(1)

    if os.environ.get(SUPERVISED):
        # On Windows a library that looks at standard input as it loads would hang while a thread reads from it.
        pipe = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for chore in (wait, pulse):
            threading.Thread(target=chore, daemon=True).start()


class Child:
    def __init__(self, *arguments: str) -> None:
        self.arguments, self.name, self.started = arguments, uuid4().hex, time.monotonic()
        # Celery's warning about root is meant for pickled messages, which this app does not accept.
        own = {SUPERVISED: "1", "WBC_WORKER_NAME": self.name, "PYTHONWARNINGS": "ignore:You're running the worker"}
        own["PYTHONPATH"] = str(settings.PACKAGE.parent)  # a checkout need not be installed
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "wbcportal", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=own | os.environ,
            start_new_session=True,  # Ctrl-C is for the supervisor, which stops its children itself
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same, on Windows
        )
        self.heard = math.inf  # it may take as long as it likes to start
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pulse:
            while pulse.read(4096):
                self.heard = time.monotonic()

    def stop(self) -> None:
        """Nothing is lost by this, since every change is one transaction."""
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        self.process.stdin.close()


@dataclass
class Supervisor:
    children: list[Child] = field(default_factory=list)
    interrupted: bool = False

    def heed_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):  # a shell hands the first down ignored to a background job
            signal.signal(number, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True
        raise KeyboardInterrupt

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *error: object) -> None:
        for child in self.children:
            child.stop()
        for child in self.children:
            _bury(child, None)

    def start_web(self, host: str, port: int) -> None:
        """In the place of any that runs."""
        for child in [child for child in self.children if child.arguments[0] == "web"]:
            child.stop()
            self.children.remove(child)
        self.children.append(Child("web", host, str(port)))

    def start_workers(self, number: int) -> None:
        from wbcportal.jobs import broker

        broker.wake()  # makes the embedded broker's tables, before several processes race to
        self.children += [Child("worker") for _ in range(number)]

    def tend(self) -> None:
        if self.interrupted:  # Python drops what is raised in a finaliser, and so do some libraries as they load
            raise KeyboardInterrupt
        for index, child in enumerate(self.children):
            if time.monotonic() > child.heard + FROZEN:
                log.warning("The %s process has frozen, and is killed.", child.arguments[0])
                child.stop()
            if child.process.poll() is not None and time.monotonic() > child.started + RESTART_PAUSE:
                log.warning("The %s process died (%s) and is restarted.", child.arguments[0], child.process.returncode)
                child.stop()
                _bury(child, "the worker died")
                self.children[index] = Child(*child.arguments)


def _bury(child: Child, error: str | None) -> None:
    try:
        close_old_connections()
        bury(child.name, error)
    except DatabaseError:
        log.warning("The database is away, so the sweeper will requeue the job of a stopped worker.")
