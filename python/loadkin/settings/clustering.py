"""How meters are clustered for forecasting."""

from dataclasses import dataclass
from typing import Literal

from loadkin.settings.checks import check_choices, check_range

Features = Literal["load", "wavelets", "profiles", "both"]


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    clusters: int | None = None
    """How many clusters. By default, enough to keep distinct kinds of home apart, and at most 20."""
    super_consumers: int = 200
    """How many groups the first stage makes, or fewer for a small population."""
    method: Literal["ward", "pam"] = "ward"
    """How the second stage first divides the super-consumers."""
    features: Features | None = None
    """What is compared. load is daily quantile profiles, size, signs of equipment and wavelet energies.

    The others are the authors' energies, median daily shapes, or both, with WER alone in the second stage.
    The default is load, or wavelets if --energies, --blocks whole or --[no-]screening is given.
    """
    energies: Literal["absolute", "relative", "logit"] | None = None
    """The form of the authors' energies: AC, RC or, by default, logit RC."""
    wavelet: str = "sym6"
    """Any orthogonal wavelet of PyWavelets."""
    blocks: Literal["weekly", "whole"] = "weekly"
    """Transform each week alone, or the whole history at once as the authors do."""
    screening: bool | None = None
    """Weight and select the authors' energies, as is the default. Faulty readings are screened either way."""
    history_days: int = 364
    """The days of readings that the features see."""
    median_days: int = 28
    """The days that the daily profiles and a home's traits cover."""
    min_cluster_size: int = 5
    """The fewest meters that a published cluster may have."""
    chunk_size: int = 25_000
    """The most meters that are clustered at once."""
    strategy: Literal[1, 2] = 1
    """What each chunk passes on: its super-consumers (1) or its clusters (2)."""
    warm_start: bool = True
    """Start from the last clustering, so that meters move only when their load has changed."""
    seed: int = 0
    """The same seed and readings give the same clusters."""
    scheduler: str | None = None
    """A Dask scheduler to spread the work over, such as tcp://HOST:8786."""

    def __post_init__(self) -> None:
        check_choices(self)
        check_range("--super-consumers", self.super_consumers, 1, 5000)
        check_range("--clusters", self.clusters, 1, self.super_consumers, "the number of super-consumers")
        check_range("--history-days", self.history_days, 7, 3660)
        check_range("--median-days", self.median_days, 1, 366)
        check_range("--min-cluster-size", self.min_cluster_size, 1)
        check_range("--chunk-size", self.chunk_size, 20)
        check_range("--seed", self.seed, 0, 2**63 - 1)

    @property
    def compared(self) -> Features:
        """The features that are compared. An option of the authors' energies asks for those energies."""
        authors = self.energies is not None or self.screening is not None or self.blocks == "whole"
        return self.features or ("wavelets" if authors else "load")
