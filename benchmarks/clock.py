"""Time and memory. Memory is read from /proc, so it needs Linux."""

import os
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread


def timed(action) -> float:
    """The seconds that a call takes."""
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    children = []
    with suppress(OSError):  # it has just ended
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [pid, *(each for child in children for each in family(child))]


def peaks(pids: list[int]) -> dict[int, float]:
    """The most megabytes that each living process has held."""
    found = {}
    for pid in pids:
        with suppress(OSError, IndexError):
            found[pid] = int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return found


class Running:
    """The memory of a program that is already running, from now on."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        for each in family(pid):
            with suppress(OSError):
                Path(f"/proc/{each}/clear_refs").write_text("5")  # forgets its peak

    def stop(self) -> float:
        return sum(peaks(family(self.pid)).values())


class Starting(Thread):
    """The memory of the programs that this process starts from now on."""

    def __init__(self) -> None:
        super().__init__()
        self.before, self.seen, self.done = set(family(os.getpid())), {}, Event()
        self.start()

    def run(self) -> None:
        pause = 0.004
        while not self.done.wait(pause := min(pause * 1.1, 0.1)):
            self.seen |= peaks([pid for pid in family(os.getpid()) if pid not in self.before])

    def stop(self) -> float:
        self.done.set()
        self.join()
        return sum(self.seen.values())
