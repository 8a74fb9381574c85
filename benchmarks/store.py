"""What a commit costs as the log grows."""

import tempfile
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, Size
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store

_TIMED = 200


def commits(size: Size) -> Iterator[Result]:
    """With offsets, compaction and checkpoints. Two days have 17,280 commits ten seconds apart."""
    count, meters = {"small": 2000, "large": 17_280}[size], [f"M{number}" for number in range(100)]
    with tempfile.TemporaryDirectory() as folder:
        store, seconds = Store.create(folder, "UTC"), []
        for step in range(count):
            runs = Panel(meters, 950_000 + step // 180, np.ones((len(meters), 1), np.float32)).runs(
                now_micros()
            )
            began = time.perf_counter()
            store.readings.commit([runs], lambda mark: {"offset": (mark("offset") or 0) + 1})
            seconds.append(time.perf_counter() - began)
            if step % 6 == 0:
                store.compact()
    late, early = float(np.mean(seconds[-_TIMED:])), float(np.mean(seconds[:_TIMED]))
    yield Result(f"A commit after {count:,} others", late, "in a new store", early)


CASES = {"commits": commits}
