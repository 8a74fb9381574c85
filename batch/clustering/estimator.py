"""Two-stage clustering of an array of curves, as a scikit-learn estimator."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from loadkin import _core
from loadkin.batch.clustering.second_stage import SecondStage
from loadkin.batch.clustering.super_consumers import SuperConsumers, regrouped, second_stage
from loadkin.settings.clustering import ClusterSettings

_SHORTEST_CURVE = 16


class TwoStageClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """PAM on wavelet energies to super-consumers, then Ward or PAM on the WER distances of their sums.

    A row of `X` is a curve without gaps, and each is transformed whole. Rows of fewer than 16 values have no
    time scales to compare, so both stages then use Euclidean distances. The parameters are those of
    `ClusterSettings`. Fewer than `n_clusters` come out if `min_cluster_size` allows no more.

    After `fit`, `labels_` has each row's cluster, `super_consumer_labels_` its super-consumer, and
    `n_clusters_` the number of clusters.
    """

    def __init__(
        self,
        n_clusters: int = 15,
        *,
        n_super_consumers: int = 200,
        method: Literal["ward", "pam"] = "ward",
        wavelet: str = "sym6",
        kind: Literal["absolute", "relative", "logit"] = "logit",
        screening: bool = True,
        min_cluster_size: int = 5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_super_consumers = n_super_consumers
        self.method = method
        self.wavelet = wavelet
        self.kind = kind
        self.screening = screening
        self.min_cluster_size = min_cluster_size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        curves = validate_data(self, X, dtype=np.float32, order="C")
        settings = ClusterSettings(
            clusters=self.n_clusters,
            super_consumers=self.n_super_consumers,
            method=self.method,
            features="wavelets",
            wavelet=self.wavelet,
            energies=self.kind,
            screening=self.screening,
            min_cluster_size=self.min_cluster_size,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        rows, never = np.arange(len(curves)), np.zeros(len(curves), np.int32)
        no_columns = np.empty((len(curves), 0), np.float32)
        singles = SuperConsumers(
            curves,
            no_columns,
            no_columns,
            rows,
            rows.astype(np.int32),
            never,
            never - 1,
            never,
        )
        if curves.shape[1] >= _SHORTEST_CURVE:
            consumers = regrouped(singles, settings)
            stage = second_stage(consumers, settings)
        else:
            count = min(settings.super_consumers, len(curves))
            medoids, groups, _ = _core.pam(curves, singles.sizes, count, settings.seed)
            consumers = singles.summed(groups, medoids)
            means = consumers.curves / consumers.sizes[:, None]
            stage = SecondStage(pairwise_distances(means), consumers.sizes, settings)
        self.super_consumer_labels_ = consumers.labels.astype(np.int64)
        self.labels_ = stage.partition(self.n_clusters)[consumers.labels].astype(np.int64)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self
