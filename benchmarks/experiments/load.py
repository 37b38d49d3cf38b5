"""Intake, and reviewers at work while smears arrive: `python -m benchmarks.experiments.load`."""

import argparse
import hashlib
import math
import os
import queue
import random
import statistics
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import psutil

from tests.harness.client import Client, Timing
from tests.harness.reviewers import Reviewer
from tests.harness.stacks import PATIENCE, STACKS, Stack
from tests.support.real_images import mature_barcelona_cells
from tests.system.portal import wait_for

CELLS = 100
STOCK = 400  # cells from which the smears are dealt
ANALYSERS = 3  # that upload at once, while intake is measured
SAMPLE_SECONDS = 10


def prepare(folder: Path, smears: int) -> list[Path]:
    """A folder for each smear. It has its own turn and tint of the stock's cells, so no two images are the same."""
    stock = [cv2.imread(str(path)) for path in random.Random(0).sample(mature_barcelona_cells(), STOCK)]
    seen, folders = set(), [folder / f"L{number}" for number in range(smears)]
    for number, own in enumerate(folders):
        own.mkdir(parents=True)
        turns, mirrored, *tint = np.unravel_index(number, (4, 2, 8, 8, 8), order="F")
        for place, pixels in enumerate(random.Random(number).sample(stock, CELLS)):
            turned = cv2.rotate(pixels, int(turns) - 1) if turns else pixels
            tinted = cv2.subtract(cv2.flip(turned, 1) if mirrored else turned, (*map(int, tint), 0))
            data = cv2.imencode(".jpg", tinted, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
            (own / f"{place}.jpg").write_bytes(data)
            seen.add(hashlib.sha256(data).digest())
    assert len(seen) == smears * CELLS
    return folders


def send(stack: Stack, folder: Path) -> tuple[Client, int]:
    analyser = Client(stack)
    smear = analyser.register(folder.name, CELLS)
    for path in folder.iterdir():
        analyser.upload(smear, path.name, path.read_bytes())
    return analyser, smear


def await_result(analyser: Client, smear: int) -> int:
    def ended() -> dict | None:
        state = analyser.read(f"smears/{smear}/", "result poll")
        return None if state["status"] == "analysing" else state

    state = wait_for(ended, PATIENCE, pause=0.25)
    assert state["status"] == "ready" and state["differential"]["leukocytes"] > 0.9 * CELLS, state
    analyser.session.close()
    return smear


def spent(stack: Stack) -> Counter:
    """So far: CPU seconds by role, and megabytes."""
    totals = Counter({"driver s": time.process_time(), "database MB": stack.database_bytes() / 1e6})
    for role, process in stack.processes():
        with suppress(psutil.Error):
            totals[f"{role} s"] += sum(process.cpu_times()[:4])
    for path in (stack.portal.folder / "files").rglob("*"):
        totals["originals MB" if "originals" in path.parts else "other files MB"] += path.stat().st_size / 1e6
    return totals


@contextmanager
def costs(stack: Stack, smears: int):
    before = spent(stack)
    yield
    each = sorted((name.rpartition(" ")[::-1], (total - before[name]) / smears) for name, total in spent(stack).items())
    print("  a smear costs:", ", ".join(f"{name} {cost:.2f} {unit}" for (unit, _, name), cost in each), flush=True)


def intake(stack: Stack, folders: list[Path]) -> list[int]:
    """As fast as the portal takes them, until the last is ready."""
    with costs(stack, len(folders)), ThreadPoolExecutor(ANALYSERS) as pool:
        start = time.monotonic()
        sent = list(pool.map(lambda folder: send(stack, folder), folders))
        smears = [await_result(*each) for each in sent]
        rate = 3600 * len(smears) / (time.monotonic() - start)
        errors = sum(analyser.failures().total() for analyser, _ in sent)
        print(f"{stack.name}, intake with {stack.worker_count} worker(s): {rate:,.0f} smears an hour, {errors} errors")
    return smears


def table(timings: list[Timing], total: str) -> None:
    kinds = defaultdict(list)
    for each in timings:
        kinds[each.kind].append(each)
    for kind, own in [*sorted(kinds.items()), (total.upper(), timings)]:
        median, p95, longest = 1000 * np.percentile([each.seconds for each in own], [50, 95, 100])
        errors = sum(not 0 < each.status < 400 for each in own)
        print(f"  {kind:<18}{len(own):9}{median:11.0f}{p95:9.0f}{longest:12.0f}{errors:8}")


def memory_now(stack: Stack) -> Counter:
    """Megabytes by process. PostgreSQL's come and go, and share their buffers, so they are summed."""
    held = Counter()
    for role, process in stack.processes():
        with suppress(psutil.Error):
            if role == "postgresql":
                held[role] += process.memory_full_info().pss / 1e6
            else:
                held[f"{role} {process.pid}"] = process.memory_info().rss / 1e6
    return held


def slopes(samples: list[tuple[float, Counter]]) -> None:
    """Over the second half, since caches and pools fill during the first."""
    late = samples[len(samples) // 2 :]
    print(f"  {'memory, MB':<18}{'at first':>9}{'halfway':>11}{'at last':>9}{'an hour':>12}")
    for name in sorted({name for _, held in samples for name in held}):
        slope = statistics.linear_regression([at / 3600 for at, _ in late], [held[name] for _, held in late]).slope
        first, halfway, last = (each[1][name] for each in (samples[0], late[0], late[-1]))
        print(f"  {name:<18}{first:9.0f}{halfway:11.0f}{last:9.0f}{slope:+12.1f}")


def review(stack: Stack, waiting: list[int], folders: list[Path], options: argparse.Namespace) -> None:
    ready, stopping, waits, samples = queue.Queue(), threading.Event(), [], []
    for smear in waiting:
        ready.put(smear)
    reviewers = [Reviewer(stack, number, ready, stopping) for number in range(options.reviewers)]

    def arrive(folder: Path) -> list[Timing]:
        began = time.monotonic()
        analyser, smear = send(stack, folder)
        ready.put(await_result(analyser, smear))
        waits.append(time.monotonic() - began)
        return analyser.timings

    with costs(stack, len(folders)), ThreadPoolExecutor(len(reviewers) + len(folders)) as pool:
        start, working, arriving = time.monotonic(), [pool.submit(each.work) for each in reviewers], []
        try:
            for folder in folders:
                arriving.append(pool.submit(arrive, folder))
                if options.soak and (now := time.monotonic() - start) >= SAMPLE_SECONDS * len(samples):
                    samples.append((now, memory_now(stack)))
                time.sleep(max(start + len(arriving) * 3600 / options.rate - time.monotonic(), 0))
        finally:
            stopping.set()
        for task in working:
            task.result()
        arrivals = [timing for task in arriving for timing in task.result()]
        print(f"{stack.name}, {len(reviewers)} reviewers, {options.rate:,} smears an hour, one worker")
        print(f"  {'':<18}{'requests':>9}{'median ms':>11}{'95% ms':>9}{'longest ms':>12}{'errors':>8}")
        table([timing for each in reviewers for timing in each.client.timings if timing.began > start], "reviewers")
        table(arrivals, "analysers")
        print(f"  {sum(each.signed for each in reviewers)} smears were signed, and {len(waits)} arrived.", end=" ")
        print(f"From registration to ready: median {statistics.median(waits):.1f} s, longest {max(waits):.1f} s.")
    if options.soak:
        slopes(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", choices=STACKS, action="append")
    parser.add_argument("--reviewers", type=int, default=25)
    parser.add_argument("--rate", type=int, default=1000, help="smears an hour that arrive while they work")
    parser.add_argument("--seconds", type=int, default=60, help="for which they work")
    parser.add_argument("--soak", type=float, nargs="?", const=30, metavar="MINUTES", help="instead; samples memory")
    options = parser.parse_args()
    half = options.reviewers // 2 + 1  # intake makes the smears that the reviewers begin with
    arrivals = math.ceil((60 * options.soak if options.soak else options.seconds) * options.rate / 3600)
    with tempfile.TemporaryDirectory() as images:
        folders = prepare(Path(images), 2 * half + arrivals)
        for name in options.stack or STACKS:
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch).chmod(0o711)  # PostgreSQL may run as another user
                with STACKS[name](Path(scratch), Path(scratch), reviewers=options.reviewers) as stack:
                    waiting = intake(stack, folders[:half])
                    stack.drop_worker()
                    waiting += intake(stack, folders[half : 2 * half])
                    review(stack, waiting, folders[2 * half :], options)
    print(f"Load average: {os.getloadavg()[1]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
