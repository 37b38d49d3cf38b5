"""The faults. Each strikes, and yields a note at the moment from which work has to resume."""

import os
import random
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psutil
from celery import Celery
from kombu.exceptions import OperationalError

from tests.harness.stacks import PATIENCE, Stack
from tests.system.portal import wait_for


@dataclass(frozen=True)
class Scene:
    stack: Stack
    rng: random.Random
    busy: Callable[[], bool]  # whether any of this round's work is still to finish


@contextmanager
def small_disk(megabytes):
    """A filesystem of its own where this user may mount one, or else a plain folder, which is never filled."""
    with tempfile.TemporaryDirectory(prefix="wbcportal-disk-") as folder:
        Path(folder).chmod(0o711)  # PostgreSQL may run as another user
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=711", "tmpfs", folder]
        subprocess.run(mount, capture_output=True)
        try:
            yield Path(folder)
        finally:
            if Path(folder).is_mount():
                subprocess.run(["umount", "--lazy", folder], check=True)


def _freeze_worker(scene, *, locking=False):
    """Stops a worker in the middle of a job, and with `locking` of a transaction. Failing that, any worker."""
    stack, workers = scene.stack, scene.stack.workers()
    while scene.busy():
        running = stack.query("SELECT worker FROM jobs_job WHERE state = 'running'")
        for (name,) in random.sample(running, len(running)):
            if process := workers.get(name):
                time.sleep(scene.rng.uniform(0, 0.003 if locking else 0.03))
                process.suspend()
                if stack.claims(name) and (not locking or stack.holds_lock(name)):
                    return name, process, "in a transaction" if locking else "in a job"
                process.resume()
        time.sleep(0.002)
    name, process = workers.popitem()
    process.suspend()
    return name, process, "idle"


def _thaw(process):
    with suppress(psutil.NoSuchProcess):
        process.resume()


def _outage(scene):
    time.sleep(scene.rng.uniform(0.5, 3))


@contextmanager
def kill_worker(scene):
    _, process, note = _freeze_worker(scene, locking=scene.rng.random() < 0.3)
    process.kill()
    yield note


@contextmanager
def pause_worker(scene, *, locking=False):
    """It goes on as soon as its job is taken from it, to race the new holder, or only when all the work is done."""
    races = scene.rng.random() < 0.5
    name, process, note = _freeze_worker(scene, locking=locking)
    try:
        yield note
        racing = races and note != "idle"
        wait_for(lambda: not scene.busy() or (racing and not scene.stack.claims(name)), PATIENCE, pause=0.1)
    finally:
        _thaw(process)


def pause_worker_in_transaction(scene):
    return pause_worker(scene, locking=True)


@contextmanager
def kill_web(scene):
    for role, process in scene.stack.processes():
        if role == "web":
            with suppress(psutil.NoSuchProcess):
                process.kill()
    yield ""


@contextmanager
def kill_scheduler(scene):
    """Under `up` it is the supervisor, which takes the whole portal with it."""
    service = scene.stack.services.get("scheduler") or scene.stack.services["up"]
    service.hold(signal.SIGKILL)
    service.release()
    yield ""


@contextmanager
def stop_redis(scene):
    scene.stack.services["redis"].hold()
    _outage(scene)
    scene.stack.services["redis"].release()
    yield ""


@contextmanager
def restart_postgresql(scene):
    note, how = scene.rng.choice([("shut down", signal.SIGINT), ("crashed", signal.SIGQUIT)])
    scene.stack.services["postgresql"].hold(how)
    _outage(scene)
    scene.stack.services["postgresql"].release()
    yield note


@contextmanager
def flush_broker(scene):
    """The workers stand still for a moment, or no message would be there to lose."""
    with ExitStack() as frozen:
        for process in scene.stack.workers().values():
            process.suspend()
            frozen.callback(_thaw, process)
        time.sleep(2.5)
        lost = scene.stack.flush_broker()
    yield f"{lost} flushed"


@contextmanager
def double_messages(scene):
    """Every message says the same, so these are copies of the portal's own. They come in pairs with one id."""
    with Celery(broker=scene.stack.broker, set_as_current=False, fixups=[]) as app, app.connection_for_write() as line:
        yield ""
        while scene.busy():
            for task in [str(uuid4())] * 2:
                with suppress(OperationalError):  # the embedded broker may be locked for too long
                    app.send_task("wbcportal.work", task_id=task, connection=line, ignore_result=True)
            time.sleep(0.2)


@contextmanager
def fill_disk(scene):
    """A little is left, so that it is not always the same write that fails."""
    disk = scene.stack.disk
    assert disk.is_mount(), "Only a filesystem of the harness's own is filled."
    left, ballast = scene.rng.choice([0, 0, 8, 32, 96]) * 1024, disk / "ballast"
    with ballast.open("wb") as file:
        while True:
            with suppress(OSError):  # the portal took some of it meanwhile
                room = os.statvfs(disk)
                os.posix_fallocate(file.fileno(), 0, max(room.f_bavail * room.f_frsize - left, 1))
                break
        time.sleep(scene.rng.uniform(2, 5))
    ballast.unlink()
    yield f"{left // 1024} KB left"


def faults_of(stack):
    found = [pause_worker_in_transaction, kill_worker, pause_worker, kill_web, kill_scheduler]
    found += [flush_broker, double_messages]
    found += [stop_redis, restart_postgresql] * ("redis" in stack.services)
    return found + [fill_disk] * stack.disk.is_mount()
