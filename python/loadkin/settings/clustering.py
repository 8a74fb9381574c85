"""How meters are clustered for forecasting."""

from dataclasses import dataclass
from typing import Literal

from loadkin.settings.checks import check_choices, check_range


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    clusters: int | None = None
    """How many clusters. By default, the number that forecast the past weeks best."""
    super_consumers: int = 200
    """How many groups the first stage makes, or fewer for a small population."""
    method: Literal["ward", "pam"] = "ward"
    """How the second stage clusters the WER distances."""
    features: Literal["wavelets", "profiles", "both"] = "wavelets"
    """What the first stage compares: wavelet energies, median daily profiles, or both."""
    energies: Literal["absolute", "relative", "logit"] = "logit"
    """The form of the wavelet energies: AC, RC or logit RC."""
    wavelet: str = "sym6"
    """Any orthogonal wavelet of PyWavelets."""
    blocks: Literal["weekly", "whole"] = "weekly"
    """Transform each week alone, or the whole history at once."""
    screening: bool = True
    """Weight and select the wavelet features as Steinley and Brusco do."""
    history_days: int = 364
    """The days of readings that the features and WER see."""
    median_days: int = 28
    """The days that a median profile covers."""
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
    """The address of a Dask scheduler whose workers cluster the chunks."""

    def __post_init__(self) -> None:
        check_choices(self)
        check_range("--super-consumers", self.super_consumers, 1, 5000)
        check_range("--clusters", self.clusters, 1, self.super_consumers, "the number of super-consumers")
        check_range("--history-days", self.history_days, 7, 3660)
        check_range("--median-days", self.median_days, 1, 366)
        check_range("--min-cluster-size", self.min_cluster_size, 1)
        check_range("--chunk-size", self.chunk_size, 20)
        check_range("--seed", self.seed, 0, 2**63 - 1)
