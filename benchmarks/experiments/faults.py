"""Real work under faults, on both stacks: `python -m benchmarks.experiments.faults LOGS`. It exits 1 on a problem."""

import argparse
import itertools
import random
import signal
import statistics
import sys
import tempfile
import threading
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from tests.harness.faults import faults_of, small_disk
from tests.harness.stacks import STACKS
from tests.harness.trial import Round, Trial, without_faults
from tests.harness.work import plan

RESUMES_WITHIN = 30  # seconds

stopping = threading.Event()


def shuffled(kinds: list, number: int, seed: int) -> list:
    """Each kind about equally often."""
    rng = random.Random(seed)
    return list(itertools.islice((kind for _ in range(number) for kind in rng.sample(kinds, len(kinds))), number))


def summary(rounds: list[Round], trial: Trial) -> list[str]:
    by_fault = defaultdict(list)
    for each in rounds:
        by_fault[each.fault].append(each)
    lines = [f"{'fault':<30}{'times':>6}{'median s':>10}{'longest s':>11}"]
    for fault, own in sorted(by_fault.items()):
        seconds, notes = [each.resumed for each in own], dict(Counter(each.note for each in own if each.note))
        lines.append(f"{fault:<30}{len(own):6}{statistics.median(seconds):10.1f}{max(seconds):11.1f}   {notes or ''}")
    entries, loads = trial.ledger.values(), [each.load for each in rounds]
    failures = trial.analyser.failures() + trial.reviewer.failures() + trial.latecomer.failures()
    return [
        *lines,
        f"Acknowledged: {len(entries)} smears, {sum(len(each.files) for each in entries)} uploads, "
        f"{sum(each.edits for each in entries)} edits, {sum(each.signed for each in entries)} signatures.",
        f"Retry was needed {sum(each.retries for each in entries)} times. Requests sent again, by status: {failures}.",
        f"Load average: median {statistics.median(loads):.1f}, highest {max(loads):.1f}.",
    ]


def trial_on(name: str, orders: list, reference, options: argparse.Namespace) -> bool:
    with (
        (options.logs / f"{name}.txt").open("w", buffering=1) as log,
        small_disk(256 + len(orders)) as disk,
        STACKS[name](disk, options.logs) as stack,
    ):
        kinds = [kind for kind in faults_of(stack) if not options.only or kind.__name__ in options.only]
        trial, rounds = Trial(stack), []
        for each in trial.run(orders, shuffled(kinds, len(orders), options.seed), options.seed):
            rounds.append(each)
            print(
                f"{len(rounds):4} {each.fault:<29}{each.note:<18}{each.resumed:6.1f} s  load {each.load:.1f}", file=log
            )
            if stopping.is_set():
                break
        problems = trial.problems(reference.result())
        problems += [f"{r.fault}: work resumed after {r.resumed:.0f} s" for r in rounds if r.resumed > RESUMES_WITHIN]
        unfilled = [] if disk.is_mount() else ["No disk was filled, since this user may not mount one."]
        lines = [f"\n{name}", *summary(rounds, trial), *unfilled, *(problems or ["No problem found."])]
        for output in (log, sys.stdout):
            print("\n".join(lines), file=output, flush=True)
    return not problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder for a line on each fault, and for each process's log")
    parser.add_argument("--faults", type=int, default=200, help="on each stack (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--stack", choices=STACKS, action="append")
    parser.add_argument("--only", action="append", metavar="FAULT", help="such as kill_web")
    parser.add_argument("--large", action="store_true", help="strike while two workers share a large smear")
    options = parser.parse_args()
    options.logs = options.logs.resolve()
    options.logs.mkdir(parents=True, exist_ok=True)
    orders = plan(options.seed, options.faults, large=options.large)
    for how in (signal.SIGINT, signal.SIGTERM):
        signal.signal(how, lambda *_: stopping.set())  # the round ends, and what was done is checked
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        reference = pool.submit(without_faults, orders, Path(scratch) / "reference")
        trials = [pool.submit(trial_on, name, orders, reference, options) for name in options.stack or STACKS]
        for trial in as_completed(trials):
            if error := trial.exception():  # said now, since the other stack may have long to go
                traceback.print_exception(error)
        sys.exit(any(trial.exception() or not trial.result() for trial in trials))


if __name__ == "__main__":
    main()
