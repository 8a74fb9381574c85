"""WER beside pycwt, whose time for a few pairs on the same scales is multiplied up to all pairs."""

from collections.abc import Iterator

import numpy as np

import loadkin
from benchmarks.harness import Result, Size, best_time, extra_megabytes
from loadkin import _core
from loadkin.arrays import Float64s


def _curves(n: int, length: int) -> Float64s:
    random = np.random.default_rng(0)
    return np.tile(random.gamma(2, size=(n, 48)), length // 48) * random.gamma(20, size=(n, length))


def _result(curves: Float64s) -> Result:
    import pycwt

    n, length = curves.shape
    options = {"dt": 1, "dj": 0.25, "s0": 2, "J": len(_core.wer_scales(length)) - 1, "sig": False}
    megabytes = extra_megabytes(lambda: loadkin.wer_distances(curves))
    seconds = best_time(lambda: loadkin.wer_distances(curves), repeats=3 if n <= 200 else 1)
    pair = best_time(lambda: pycwt.wct(curves[0], curves[1], **options))
    return Result(f"WER, {n:,} x {length:,}", seconds, "pycwt", pair * n * (n - 1) / 2, megabytes)


def distances(size: Size) -> Iterator[Result]:
    for n, length in [(20, 1680), (200, 1680)] if size == "small" else [(200, 17_520), (1000, 17_520)]:
        yield _result(_curves(n, length))


CASES = {"distances": distances}
