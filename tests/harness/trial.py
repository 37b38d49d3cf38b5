"""A run of the seeded work, with a fault in every round or with none."""

import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

from tests.harness import checks, work
from tests.harness.client import Client
from tests.harness.faults import Scene
from tests.harness.stacks import PATIENCE, Embedded
from tests.system.portal import wait_for

SHARING = "SELECT 1 FROM jobs_job WHERE lane > 0 AND state = 'running'"


@dataclass(frozen=True)
class Round:
    fault: str
    note: str
    resumed: float  # seconds from the fault, or the end of an outage, until all of the round's work was done
    load: float  # the machine's load average


class Trial:
    """In each round one smear is taken in while the last is reviewed. After the fault a third arrives."""

    def __init__(self, stack):
        self.stack, self.ledger, self.waiting = stack, {}, None
        self.analyser, self.reviewer, self.latecomer = Client(stack), Client(stack, "reviewer0"), Client(stack)

    def run(self, orders, faults, seed):
        for number, (pair, fault) in enumerate(zip(orders, faults, strict=True)):
            yield self._round(*pair, fault, random.Random(f"{seed} {number}"))
            self.stack.settle()

    def _round(self, order, late, fault, rng):
        # The fault strikes during one of the round's changes: a registration, an upload, an edit or the signature.
        chosen = rng.randrange(2 + len(order.files) + (len(self.waiting.labels) + 1 if self.waiting else 0))
        due, changes = threading.Event(), itertools.count()
        self.analyser.before_change = self.reviewer.before_change = lambda: next(changes) == chosen and due.set()
        with ThreadPoolExecutor() as pool:
            tasks = [pool.submit(_timed, work.take_in, self.analyser, order, self.ledger)]
            if self.waiting:
                tasks.append(pool.submit(_timed, work.review, self.reviewer, self.waiting, self.ledger))
            for task in tasks:
                task.add_done_callback(lambda task: task.exception() and due.set())
            assert due.wait(PATIENCE)
            if fault and len(order.files) == work.LARGE:
                wait_for(lambda: tasks[0].done() or self.stack.query(SHARING), PATIENCE)
            time.sleep(rng.uniform(0, 0.04))
            scene = Scene(self.stack, rng, lambda: not all(task.done() for task in tasks))
            with fault(scene) if fault else nullcontext("") as note:
                over = time.monotonic()
                tasks.append(pool.submit(_timed, work.take_in, self.latecomer, late, self.ledger))
            resumed = max(task.result() for task in tasks) - over
        self.waiting = order
        return Round(fault.__name__.replace("_", " ") if fault else "none", note, resumed, os.getloadavg()[0])

    def finish(self):
        """Review the last smear too, so that a run of any length ends as the first rounds of a longer one do."""
        if self.waiting:
            work.review(self.reviewer, self.waiting, self.ledger)
            self.waiting = None

    def problems(self, reference):
        self.finish()
        return checks.problems(self.stack, self.reviewer, self.ledger, reference)


def _timed(action, *arguments):
    action(*arguments)
    return time.monotonic()


def without_faults(orders, folder):
    """Each smear's result, on a portal that nothing disturbs."""
    folder.mkdir()
    with Embedded(folder, folder, workers=1) as stack:
        trial = Trial(stack)
        list(trial.run(orders, [None] * len(orders), 0))
        trial.finish()
        return {name: checks.result(smear) for name, smear in checks.read_back(trial.reviewer, trial.ledger).items()}
