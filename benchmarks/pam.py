"""`KMedoids` beside the kmedoids package's FasterPAM, including the matrix that it needs.

The peer runs at its fastest: a float32 matrix made by GEMM in memory already touched, passed transposed,
and searched on one thread, which is quicker than two.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

import loadkin
from benchmarks.cluster_planting import CLOCK, DAYS, NEW_YEAR, london
from benchmarks.harness import Result, Size, best_time, extra_megabytes
from loadkin.arrays import Float32s
from loadkin.batch.clustering.points import load_points
from loadkin.batch.features.rolling import Window, panel_features
from loadkin.batch.features.traits import signs_of, traits_of
from loadkin.batch.simulation.population import Population


def _energies(n: int) -> Float32s:
    panels = Population(n, 364).panels()
    return np.nan_to_num(np.concatenate([loadkin.wavelet_energies(np.nan_to_num(p.kwh)) for p in panels]))


def default_points(n: int) -> Float32s:
    """What the first stage compares by default, for simulated homes over five weeks."""
    population, blocks = Population(n, 35, settings=loadkin.SimulationSettings(gaps=False)), []
    for panel in population.panels():
        first_day = population.clock.day_of(panel.first)
        window = Window(first_day, first_day + 35, 28)
        features = panel_features(panel, population.clock, window, loadkin.ClusterSettings())
        blocks.append(load_points(features, signs_of(features, traits_of(features, window, {}), window, {})))
    return np.concatenate(blocks)


def london_points() -> Float32s:
    """The same for real homes, which form a continuum and are harder."""
    window = Window(NEW_YEAR, NEW_YEAR + DAYS, 28)
    features = panel_features(london(), CLOCK, window, loadkin.ClusterSettings())
    points = load_points(features, signs_of(features, traits_of(features, window, {}), window, {}))
    return points[np.isfinite(points).all(axis=1)]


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


def default(size: Size) -> Iterator[Result]:
    points = default_points(2000 if size == "small" else 25_000)
    for k, n in product((200, 15), (2000, 5000, 10_000, 25_000)):
        if n <= len(points):
            yield _compare("default features", points[:n], k)


def real_homes(size: Size) -> Iterator[Result]:
    if size != "small":
        points = london_points()
        for k in (200, 15):
            yield _compare("default features of London", points, k)


CASES = {
    "default": default,
    "london": real_homes,
    "energies": partial(_case, "wavelet energies", _energies),
    "noise": partial(_case, "Gaussian noise", partial(_noise, 14)),
    "wide_noise": partial(_case, "Gaussian noise", partial(_noise, 96)),
}
