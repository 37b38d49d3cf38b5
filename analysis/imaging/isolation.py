"""Work that may crash or hang, done in a child process. A few children are kept, since each takes 0.1 s to start.

The standard library's pools, and those built on them, run the caller's main script again in each child, and cannot
be started from a Celery worker.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# Or glibc hands a small image's memory back, and each of its pages has to be fetched again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**22), "MALLOC_TRIM_THRESHOLD_": str(2**24)}

_slots = threading.BoundedSemaphore(4)
_idle: list["_Child"] = []


class Died(Exception):
    """The child crashed, or ran out of time."""


class _Child:
    def __init__(self) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,  # it ends when this closes, as it does even if the parent is killed
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # codecs quote a file's metadata, which may name a patient
            env=os.environ | _ONE_THREAD | _KEEP_MEMORY | {"PYTHONPATH": path},
        )
        self.ready = False

    def ask(self, *request: object) -> None:
        assert self.process.stdin
        if not self.ready:
            try:
                self.ready = self.answer()
            except Died as error:  # which is no fault of the work's
                raise ChildProcessError("The process that decodes images did not start.") from error
        with suppress(OSError):  # it has died, which `answer` finds
            pickle.dump(request, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def answer(self) -> Any:
        assert self.process.stdout
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError) as error:
            raise Died from error

    def stop(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


def prepare(children: int) -> None:
    """Start them now, so that they load while the caller does."""
    _idle.extend(_Child() for _ in range(children - len(_idle)))


def isolated(generate: Callable[..., Iterator[T]], *arguments: object, seconds: float) -> Iterator[T]:
    """What a generator yields or raises in a child, which has `seconds` for each item. Raises Died."""
    with _slots:
        child = _take()
        try:
            child.ask(generate, arguments, seconds)
            while isinstance(answer := child.answer(), list):
                yield answer[0]
        except BaseException:
            child.stop()
            raise
        _idle.append(child)
    if answer:
        raise answer


def _take() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:  # killed while idle
            child.stop()
        return child
    return _Child()


@atexit.register
def _stop_all() -> None:
    while _idle:
        _idle.pop().stop()


def _serve() -> None:
    """Answers with each item in a list, and then with None or an exception."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers

    def say(answer: object) -> None:
        faulthandler.cancel_dump_traceback_later()  # the parent may take its time to listen
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    def work(generate: Callable[..., Iterator[object]], arguments: tuple[object, ...], seconds: float) -> None:
        try:
            # This watchdog needs neither Python's lock nor signals, so it ends a loop in C on any system.
            faulthandler.dump_traceback_later(seconds, exit=True)
            for item in generate(*arguments):
                say([item])
                faulthandler.dump_traceback_later(seconds, exit=True)
        except Exception as error:
            say(error)
        else:
            say(None)

    import_module("analysis.imaging.decoding")
    say(True)
    with suppress(EOFError):
        while True:
            work(*pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    _serve()
