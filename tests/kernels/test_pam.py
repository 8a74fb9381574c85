import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from loadkin import _core
from loadkin.errors import ArrayError


def on_matrix(points, *arguments):
    return _core.pam_precomputed(cdist(points, points), *arguments)


both = pytest.mark.parametrize("pam", [_core.pam, on_matrix])


def blobs(n, dimensions=5, seed=0):
    random = np.random.default_rng(seed)
    centres = 3 * random.normal(size=(6, dimensions))
    return (centres[random.integers(6, size=n)] + random.normal(size=(n, dimensions))).astype(np.float32)


def assert_local_optimum(distances, weights, k, found):
    """Tries every swap by brute force."""
    medoids, labels, loss = found
    assert len(set(medoids)) == k
    assert labels[medoids].tolist() == list(range(k))
    nearest = distances[medoids].min(axis=0)
    np.testing.assert_allclose(distances[medoids[labels], np.arange(len(labels))], nearest, rtol=1e-5)
    assert loss == pytest.approx(weights @ nearest, rel=1e-5)
    for label in range(k):
        others = distances[np.delete(medoids, label)].min(axis=0, initial=np.inf)
        assert (np.minimum(distances, others) @ weights).min() >= loss * (1 - 1e-6)


@both
@pytest.mark.parametrize(
    ("n", "dimensions", "k"), [(1, 1, 1), (9, 2, 9), (300, 3, 1), (300, 96, 2), (500, 14, 60), (2100, 4, 12)]
)
def test_no_swap_improves_the_result(pam, n, dimensions, k):
    points, weights = blobs(n, dimensions), np.random.default_rng(1).lognormal(size=n)
    assert_local_optimum(cdist(points, points), weights, k, pam(points, weights, k, 0))


@both
@given(st.integers(1, 60), st.integers(1, 3), st.integers(0, 2**64 - 1), st.data())
def test_duplicates_ties_and_zero_weights(pam, n, dimensions, seed, data):
    random, k = np.random.default_rng(seed), data.draw(st.integers(1, n))
    points = random.integers(3, size=(n, dimensions)).astype(np.float32)
    weights = np.append(random.integers(3, size=n - 1), 1.0)
    assert_local_optimum(cdist(points, points), weights, k, pam(points, weights, k, seed))


@pytest.mark.parametrize("seed", range(4))
def test_no_swap_improves_the_result_where_lists_of_near_pairs_fall_short(seed):
    """Near copies lengthen the lists, and uneven weights leave points far from any medoid."""
    points, weights = blobs(600, 20, seed), np.random.default_rng(seed).lognormal(0, seed, 600)
    points[: 130 * seed] = points[-1] + 1e-3 * points[: 130 * seed]
    assert_local_optimum(cdist(points, points), weights, 64, _core.pam(points, weights, 64, seed))


@pytest.mark.parametrize("k", [3, 50])
def test_more_near_pairs_than_are_stored(k):
    """Most points are light near copies of one, so that all of them lie within each other's radius."""
    points, weights = blobs(2200, 12), np.ones(2200)
    points[:1900] = points[-1] + 1e-3 * points[:1900]
    weights[:1900] = 1e-2
    assert_local_optimum(cdist(points, points), weights, k, _core.pam(points, weights, k, 0))


@pytest.mark.parametrize("k", [1, 2, 20])
def test_a_far_point_without_weight_costs_no_precision(k):
    points, weights = blobs(400, 12), np.append(0.0, np.ones(399))
    points[0] = 1e12
    assert_local_optimum(cdist(points, points), weights, k, _core.pam(points, weights, k, 0))


def test_far_groups_and_outliers_cost_no_precision():
    points = blobs(400)
    points[:200] += 1e4
    points[0] = 1e12
    assert_local_optimum(cdist(points, points), np.ones(400), 9, _core.pam(points, np.ones(400), 9, 0))


def test_a_matrix_need_not_be_metric():
    distances = cdist(blobs(150), blobs(150)) ** 3
    assert_local_optimum(distances, np.ones(150), 7, _core.pam_precomputed(distances, np.ones(150), 7, 0))


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_scale_does_not_matter(scale):
    points = blobs(200)
    medoids, _, loss = _core.pam(points, np.ones(200), 6, 0)
    scaled, _, scaled_loss = _core.pam(points * scale, np.full(200, scale**5), 6, 0)
    assert (scaled.tolist(), scaled_loss) == (medoids.tolist(), loss * scale**6)


@both
def test_loss_agrees_with_r(pam, shared):
    points = pl.read_csv(shared / "reference/features.csv").to_numpy().astype(np.float32, order="C")
    for k, loss in pl.read_csv(shared / "reference/pam.csv").select("k", "loss").rows():
        assert pam(points, np.ones(len(points)), k, 0)[2] == pytest.approx(loss, rel=0.01)


@both
def test_nothing_moves_from_a_local_optimum(pam):
    points, weights = blobs(1600), np.ones(1600)
    medoids, labels, _ = pam(points, weights, 40, 0)
    again, labels_again, _ = pam(points, weights, 40, 1, medoids[::-1].copy())
    assert again.tolist() == medoids[::-1].tolist()
    assert labels_again.tolist() == (39 - labels).tolist()


@both
@pytest.mark.parametrize("start", [[], [5], [9, 3, 4, 0, 1, 2]])
def test_missing_medoids_are_filled_in(pam, start):
    points, weights = blobs(200), np.ones(200)
    found = pam(points, weights, 6, 0, np.array(start, np.int64))
    assert_local_optimum(cdist(points, points), weights, 6, found)


@both
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": np.ones((0, 2), np.float32), "weights": np.ones(0)}, "no points"),
        ({"points": np.full((4, 2), np.nan, np.float32)}, "NaN|finite"),
        ({"points": np.float32([[0], [1], [2], [np.inf]])}, "finite|infinity"),
        ({"weights": np.ones(3)}, "one weight for each"),
        ({"weights": np.zeros(4)}, "above zero"),
        ({"weights": np.array([1, 1, 1, -1.0])}, "negative"),
        ({"weights": np.array([1, 1, 1, np.nan])}, "finite"),
        *[({"k": k}, "from 1 to") for k in (-1, 0, 5)],
        *[({"start": np.array(start)}, "distinct rows") for start in ([1, 1], [4], [-1])],
        ({"start": np.arange(3)}, "more starting medoids"),
    ],
)
def test_bad_arguments_are_refused(pam, change, cause):
    arguments = {"points": blobs(4), "weights": np.ones(4), "k": 2, "seed": 0, "start": None} | change
    with pytest.raises(ArrayError, match=cause):
        pam(*arguments.values())


@pytest.mark.parametrize(
    ("distances", "cause"),
    [
        ([[0, 1, 1], [1, 0, 1]], "square"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[1, 0.5], [0.5, 1]], "itself"),
    ],
)
def test_bad_matrices_are_refused(distances, cause):
    with pytest.raises(ArrayError, match=cause):
        _core.pam_precomputed(np.array(distances, float), np.ones(2), 1, 0)


def test_points_need_a_feature():
    with pytest.raises(ArrayError, match="no features"):
        _core.pam(np.ones((3, 0), np.float32), np.ones(3), 1, 0)
