import numpy as np
import polars as pl
import pytest
from sklearn.cluster import FeatureAgglomeration
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from loadkin.batch.segments.describe import describe
from loadkin.batch.segments.gap import gap_statistic
from loadkin.batch.segments.methods import METHODS, spectral
from loadkin.batch.segments.reducers import REDUCERS, agglomeration


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def test_the_gap_statistic_agrees_with_r(shared):
    points = pl.read_csv(shared / "reference/ruspini.csv").to_numpy().astype(float)
    expected = pl.read_csv(shared / "reference/gap.csv")
    found = gap_statistic(points, 8, references=60, starts=10)
    for values, name, few, many in ((found.log_w, "logW", 1e-7, 0.1), (found.gap, "gap", 0.03, 0.1)):
        np.testing.assert_allclose(values[:5], expected[name][:5], atol=few, rtol=0)
        np.testing.assert_allclose(values[5:], expected[name][5:], atol=many, rtol=0)
    np.testing.assert_allclose(found.expected, expected["E.logW"], atol=0.03, rtol=0)
    np.testing.assert_allclose(found.error, expected["SE.sim"], rtol=0.35)
    assert found.tibshirani == found.choice() == 4


@pytest.mark.parametrize("k", [2, 3, 6])
def test_the_gap_finds_planted_clusters_among_many_points(k):
    points, _ = make_blobs(1500, centers=12 * np.eye(6)[:k], random_state=k)
    found = gap_statistic(points * [1, 1, 1, 1, 1, 2], 9, references=5)
    assert (found.choice(), found.has_clusters) == (k, True)
    assert found.choice(before=k - 1) == k


def test_uniform_points_have_no_clusters_and_keep_an_earlier_number():
    found = gap_statistic(np.random.default_rng(0).random((500, 4)), 6, references=10)
    assert (found.has_clusters, found.choice(), found.choice(before=5)) == (False, 2, 5)


@pytest.mark.parametrize("name", REDUCERS)
def test_the_elbow_is_at_the_number_of_hidden_factors(name):
    random = np.random.default_rng(0)
    shapes = random.normal(size=(300, 6)).repeat(8, axis=1) + 0.1 * random.normal(size=(300, 48))
    reducer = REDUCERS[name](shapes.astype(np.float32), None)
    assert reducer.dimensions == 6
    assert reducer.explained[-1] == pytest.approx(1)
    assert REDUCERS[name](shapes, 1000).dimensions == 48


def test_agglomeration_is_scikit_learns_and_explains_what_it_restores():
    shapes = np.random.default_rng(0).normal(size=(50, 24)).cumsum(axis=1)
    shapes -= shapes.mean(axis=0)
    reducer, model = agglomeration(shapes, 5), FeatureAgglomeration(5).fit(shapes)
    np.testing.assert_allclose(reducer(shapes), model.transform(shapes))
    restored = model.inverse_transform(model.transform(shapes))
    assert reducer.explained[4] == pytest.approx(1 - np.sum((shapes - restored) ** 2) / np.sum(shapes**2))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [30, 900])
def test_each_method_finds_separate_clusters(method, count):
    points, truth = make_blobs(count, centers=20 * np.eye(5), random_state=0)
    found = METHODS[method](points, 5, 0, None)
    assert adjusted_rand_score(truth, found.labels) == 1
    assert np.abs(found.centres(points)[found.labels] - points).max() < 6


def test_spectral_clustering_follows_the_graph():
    points, truth = make_circles(800, noise=0.04, factor=0.4, random_state=0)
    assert adjusted_rand_score(truth, spectral(points, 2, 0, None).labels) == 1
    # Two parts that are not connected, one of them with a thin bridge.
    points, truth = make_blobs(900, centers=[[0, 0], [6, 0], [50, 0]], random_state=0)
    assert adjusted_rand_score(truth, spectral(points, 3, 0, None).labels) > 0.97


def test_descriptions_name_the_shape_and_tell_twins_apart():
    hours = np.arange(0.25, 24, 0.5)

    def peak(hour, width=1.5):
        return np.exp(-0.5 * ((hours - hour) / width) ** 2)

    shapes = [peak(19), peak(7) + peak(20), peak(2.2), peak(13, 5) * 2, 0 * hours, -peak(12), 3 * peak(2.2)]
    assert describe(0.3 + np.array(shapes), np.array([620, 400, 400, 200, 200, 172, 8])) == [
        "evening peak, 31% of homes",
        "morning and evening peaks, 20% of homes",
        "night peak (2.9x the mean at 02:00), 20% of homes",
        "high through the day, 10% of homes",
        "steady day and night, 10% of homes",
        "daytime export, 9% of homes",
        "night peak (4.5x the mean at 02:00), under 1% of homes",
    ]
    assert describe(0.3 + np.array(shapes[:2]), np.array([29, 1]))[1].endswith("peaks, 3% of homes")
