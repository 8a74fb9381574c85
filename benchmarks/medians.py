"""Median daily profiles beside NumPy's sort and pick, which is much faster than its `nanmedian`."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, Size, best_time
from loadkin import _core
from loadkin.arrays import Float32s


def _sort_and_pick(days: Float32s) -> Float32s:
    """In blocks that stay in the cache, and with no allowance for gaps."""
    middle = days.shape[1] // 2
    blocks = (np.sort(days[at : at + 64], axis=1) for at in range(0, len(days), 64))
    return np.concatenate([(block[:, middle - 1] + block[:, middle]) / 2 for block in blocks])


def medians(size: Size) -> Iterator[Result]:
    for meters, days in [(500, 28)] if size == "small" else [(25_000, 28), (2_500, 364)]:
        kwh = np.random.default_rng(0).random((meters, days * 48), np.float32)
        yield _compare(kwh, days)


def _compare(kwh: Float32s, days: int) -> Result:
    columns = np.arange(days * 48).reshape(days, 48)
    return Result(
        f"{days}-day medians, {len(kwh):,} meters",
        best_time(lambda: _core.daily_medians(kwh, columns), repeats=5),
        "NumPy sort and pick",
        best_time(lambda: _sort_and_pick(kwh.reshape(-1, days, 48))),
    )


CASES = {"medians": medians}
