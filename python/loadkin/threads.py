"""Work spread over threads, for steps that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

# Each thread holds a block of readings, so more of them would cost memory and soon gain nothing.
_MOST_THREADS = 8


def map_ahead(
    work: Callable[[Item], Done], items: Iterable[Item], most: int = _MOST_THREADS
) -> Iterator[Done]:
    """`map`, in order, with one item a thread under way and no more."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(int(os.environ.get("RAYON_NUM_THREADS") or 0) or cores, most)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Done]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
