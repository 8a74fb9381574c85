"""`KMedoids` beside the kmedoids package's FasterPAM, including the matrix that it needs.

The peer runs at its fastest: a float32 matrix made by GEMM in memory already touched, passed transposed,
and searched on one thread, which is quicker than two.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import loadkin
from benchmarks.harness import Result, Size, best_time, extra_megabytes
from loadkin.arrays import Float32s
from loadkin.batch.simulation.population import Population


def _homes(n: int, days: int, describe: Callable[[Float32s], Float32s]) -> Float32s:
    panels = Population(n, days).panels()
    return np.nan_to_num(np.concatenate([describe(np.nan_to_num(panel.kwh)) for panel in panels]))


def _energies(n: int) -> Float32s:
    return _homes(n, 364, loadkin.wavelet_energies)


def _profiles(n: int) -> Float32s:
    profiles = _homes(n, 28, lambda kwh: kwh[:, : 27 * 48].reshape(len(kwh), 27, 48).mean(axis=1))
    return profiles / np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-9)


def _noise(dimensions: int, n: int) -> Float32s:
    return np.random.default_rng(0).standard_normal((n, dimensions), np.float32)


def _fasterpam(points: Float32s, k: int, matrix: Float32s) -> float:
    import kmedoids

    squares = np.einsum("ij,ij->i", points, points)[:, None]
    ones = np.ones_like(squares)
    left, right = np.hstack([-2 * points, squares, ones]), np.hstack([points, ones, squares])
    for first in range(0, len(points), 256):
        block = np.matmul(left[first : first + 256], right.T, out=matrix[first : first + 256])
        np.sqrt(np.maximum(block, 0, out=block), out=block)
    np.fill_diagonal(matrix, 0)
    return kmedoids.fasterpam(matrix.T, k, random_state=0, n_cpu=1).loss


def _compare(name: str, points: Float32s, k: int) -> Result:
    n, dimensions = points.shape
    model, found = loadkin.KMedoids(k, random_state=0), []
    megabytes = extra_megabytes(lambda: model.fit(points))
    seconds = best_time(lambda: model.fit(points), repeats=10 if n < 5000 else 1)
    matrix = np.ones((n, n), np.float32)
    peer = best_time(lambda: found.append(_fasterpam(points, k, matrix)), repeats=10 if n < 5000 else 1)
    note = f"loss {model.inertia_ / found[0] - 1:+.2%}"
    return Result(f"PAM, {n:,} x {dimensions} {name}, k = {k}", seconds, "FasterPAM", peer, megabytes, note)


def _case(name: str, make: Callable[[int], Float32s], size: Size) -> Iterator[Result]:
    points = make(2000 if size == "small" else 25_000)
    for k in (200, 15):
        yield _compare(name, points, k)


CASES = {
    "energies": partial(_case, "wavelet energies", _energies),
    "profiles": partial(_case, "daily profiles", _profiles),
    "noise": partial(_case, "Gaussian noise", partial(_noise, 14)),
    "wide_noise": partial(_case, "Gaussian noise", partial(_noise, 96)),
}
