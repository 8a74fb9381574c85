import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from loadkin import KMedoids, LoadkinError

ROWS = np.random.default_rng(0).normal(size=(300, 4))


@parametrize_with_checks([KMedoids()])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_attributes_agree_with_each_other(metric):
    distances, weights = cdist(ROWS, ROWS), np.arange(300) % 3
    X = ROWS if metric == "euclidean" else distances
    model = KMedoids(7, metric=metric, random_state=0).fit(X, sample_weight=weights)
    to_medoids = distances[:, model.medoid_indices_]
    assert model.labels_.tolist() == to_medoids.argmin(axis=1).tolist()
    assert model.predict(X[:50]).tolist() == model.labels_[:50].tolist()
    assert model.inertia_ == pytest.approx(weights @ to_medoids.min(axis=1), rel=1e-12)
    assert weights[model.medoid_indices_].all()


def test_single_precision_rows_far_from_zero():
    rows = (ROWS + 1e4).astype(np.float32)
    model, distances = KMedoids(5, random_state=0).fit(rows), cdist(rows, rows)
    assert model.inertia_ == pytest.approx(distances[model.medoid_indices_].min(axis=0).sum(), rel=1e-12)
    for label in range(5):
        others = distances[np.delete(model.medoid_indices_, label)].min(axis=0)
        assert np.minimum(distances, others).sum(axis=1).min() >= model.inertia_ * (1 - 1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e10), (1e-200, 0), (1e200, 0), (1e-9, 1)])
def test_offset_and_scale_cost_no_accuracy(scale, offset):
    model = KMedoids(5, random_state=0).fit(ROWS * scale + offset)
    distances, medoids = cdist(ROWS, ROWS), model.medoid_indices_
    loss = distances[medoids].min(axis=0).sum()
    assert model.inertia_ / scale == pytest.approx(loss, rel=1e-6)
    assert model.labels_.tolist() == distances[medoids].argmin(axis=0).tolist()
    for label in range(5):
        others = distances[np.delete(medoids, label)].min(axis=0)
        assert np.minimum(distances, others).sum(axis=1).min() >= loss * (1 - 1e-6)


def test_copies_count_as_weight_in_any_order():
    rows, counts = np.c_[np.arange(300) % 2, ROWS], np.arange(300) % 4
    copies = np.random.default_rng(0).permutation(np.repeat(rows, counts, axis=0))
    weighted = KMedoids(9, random_state=0).fit(rows, sample_weight=counts)
    assert (
        KMedoids(9, random_state=0).fit(copies).cluster_centers_.tolist()
        == weighted.cluster_centers_.tolist()
    )


def test_every_cluster_has_a_member_among_duplicates():
    model = KMedoids(4, random_state=0).fit([[0.0], [1.0]] * 5)
    assert set(model.labels_) == {0, 1, 2, 3}
    assert model.inertia_ == 0


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({"n_clusters": 0}, None, "n_clusters"),
        ({"n_clusters": 301}, None, "n_clusters"),
        ({"metric": "cosine"}, None, "metric"),
        ({}, -np.ones(300), "negative"),
        ({}, np.ones(3), "shape"),
    ],
)
def test_mistakes_are_named(options, weights, cause):
    with pytest.raises(LoadkinError, match=cause):
        KMedoids(**options).fit(ROWS, sample_weight=weights)
