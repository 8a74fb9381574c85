"""Segments, and how far to trust them. docs/segments.md explains every column."""

from dataclasses import dataclass
from datetime import date

import polars as pl


@dataclass(frozen=True)
class Segmentation:
    framework: str
    """Whose segments these are, such as `pca+kmeans`."""
    recommended: str
    """The framework that validated best. It is `framework` unless the settings name another."""
    first_day: date
    last_day: date
    labels: pl.DataFrame
    """A row a home: `meter_id`, `cluster`, `match_percent`, `previous_cluster`."""
    segments: pl.DataFrame
    """A row a segment: `cluster`, `description`, `homes`, `percent`, `match_percent`, `daily_kwh`."""
    centres: pl.DataFrame
    """A row a segment, period and time of day: `cluster`, `period`, `time`, then of the unit profiles the
    mean (`centre`), `q10`, `q25`, `q75` and `q90`, and `kwh`, the median of the profiles in kWh."""
    validation: pl.DataFrame
    """A row a framework and split: `framework`, `partitions`, `dimensions`, `clusters`, `match_percent`,
    `chance_percent`, `corrected_percent`, `whole_percent`, `silhouette`, `davies_bouldin`,
    `calinski_harabasz`, `recommended`."""
    elbow: pl.DataFrame
    """`reducer`, `dimensions`, `explained_percent`, `chosen`."""
    gap: pl.DataFrame
    """`reducer`, `clusters`, `gap`, `error`, `tibshirani` (the plain rule's pick), `chosen`."""
    set_aside: pl.DataFrame
    """`meter_id` and `reason`: empty, short or flat."""
    notes: list[str]
    """Sentences for the reader."""
    version: int = 0
    """Counts from 1 once it is stored."""

    @property
    def moved(self) -> pl.DataFrame:
        """`meter_id`, `previous_cluster` and `cluster` of the homes that changed segment."""
        changed = pl.col("previous_cluster") != pl.col("cluster")
        return self.labels.filter(changed).select("meter_id", "previous_cluster", "cluster")

    def tables(self) -> dict[str, pl.DataFrame]:
        names = ("labels", "segments", "centres", "validation", "elbow", "gap", "set_aside", "moved")
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        halves, thirds = self.validation.filter(framework=self.framework).sort("partitions").to_dicts()
        whose = "recommended" if self.framework == self.recommended else f"{self.recommended} is recommended"
        lines = [
            f"{self.labels.height:,} homes in {self.segments.height} segments by {self.framework} ({whose}), "
            f"from {self.first_day} to {self.last_day}:",
            *(
                f"{cluster:4}  {words}"
                for cluster, words in self.segments.select("cluster", "description").rows()
            ),
            f"Half of a home's days match its segment {halves['match_percent']:.1f}% of the time, "
            f"and a third {thirds['match_percent']:.1f}% (by chance, {halves['chance_percent']:.0f}%).",
            *self.notes,
        ]
        if self.version > 1:
            lines.append(f"Version {self.version}: {self.moved.height:,} homes moved since the last.")
        return "\n".join(lines)
