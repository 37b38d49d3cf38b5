"""Using every core. The libraries release Python's lock, so threads do."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(4, os.cpu_count() or 1)  # each may hold a decoded image


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` over a few threads, in order. Items are drawn in the caller's thread, a little ahead of the results."""
    cv2.setNumThreads(1)  # the libraries' own pools would only compete with ours
    with _library_pools().limit(limits=1), ThreadPoolExecutor(THREADS) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def spread(function: Callable[[Item], Result], parts: Collection[Item], fewest: int = 20) -> Iterator[Result]:
    """`map` over the parts of one image, such as its cells. Under `fewest` of them are not worth new threads."""
    return in_parallel(function, parts) if len(parts) >= fewest else map(function, parts)


@cache
def _library_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding them takes as long as several cells do
