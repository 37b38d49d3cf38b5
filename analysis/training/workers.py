"""Spreading a step of training over processes, with a progress bar. Results do not depend on how many there are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
from rich.console import Console
from rich.progress import track
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

_MOST_TASKS = 200


@dataclass(frozen=True)
class Workers:
    processes: int = 1

    def map(self, title: str, function: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> list[Result]:
        """`function(*each)`, in order."""
        size = len(arguments) // _MOST_TASKS + 1
        tasks = [delayed(_batch)(function, arguments[start : start + size]) for start in range(0, len(arguments), size)]
        done = Parallel(self.processes, return_as="generator")(tasks)
        return [result for batch in track(done, title, len(tasks), console=Console(stderr=True)) for result in batch]


def _batch(function: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> list[Result]:
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        return [function(*each) for each in arguments]
