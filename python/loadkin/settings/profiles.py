"""How households are segmented by daily shape."""

from dataclasses import dataclass
from typing import Literal

from loadkin.settings.checks import check_choices, check_range
from loadkin.settings.clustering import ClusterSettings

FrameworkName = Literal["best", "pca+kmeans", "pca+spectral", "pca+pam", "fa+kmeans", "fa+spectral", "fa+pam"]


@dataclass(frozen=True, kw_only=True)
class ProfileSettings:
    clusters: int | None = None
    """How many segments. By default, the gap statistic chooses."""
    most_clusters: int = 12
    """The most segments that the gap statistic may choose."""
    min_cluster_size: int = ClusterSettings.min_cluster_size
    """The fewest homes that a segment may have, so that its profile shows none of them."""
    dimensions: int | None = None
    """How many numbers a profile is reduced to. By default, the elbow of the explained variance."""
    framework: FrameworkName = "best"
    """Whose segments to keep. best is the framework that the validation recommends."""
    season: Literal["all", "each", "winter", "spring", "summer", "autumn"] = "all"
    """Use only that season's days. each gives a home a profile for each season, side by side."""
    day_type: Literal["all", "each", "weekday", "weekend"] = "all"
    """Use only such days, or each side by side. Public holidays count as weekend days."""
    history_days: int = 365
    """The days of readings that the profiles see."""
    least_days: int = 7
    """A meter with fewer days of readings for a profile is set aside."""
    trials: int = 100
    """How often the validation splits each home's days into halves, and into thirds."""
    two_stage: bool = True
    """Also validate the forecasting clusters: the stored ones, or else new ones that are not stored."""
    warm_start: bool = True
    """Start from the last segments, so that homes move only when their profiles have changed."""
    seed: int = 0
    """The same seed and readings give the same segments."""

    def __post_init__(self) -> None:
        check_choices(self)
        check_range("--clusters", self.clusters, 2, 100)
        check_range("--most-clusters", self.most_clusters, 2, 50)
        check_range("--min-cluster-size", self.min_cluster_size, 1)
        check_range("--dimensions", self.dimensions, 1)
        check_range("--history-days", self.history_days, 3, 3660)
        check_range("--least-days", self.least_days, 3, self.history_days, "the days of history")
        check_range("--trials", self.trials, 1, 1000)
        check_range("--seed", self.seed, 0, 2**32 - 1)
