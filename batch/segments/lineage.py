"""What one version of the segments hands on to the next."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Int32s
from loadkin.batch.segments.frameworks import FRAMEWORKS
from loadkin.batch.segments.methods import Partition
from loadkin.settings.profiles import ProfileSettings


@dataclass(frozen=True)
class Lineage:
    homes: pl.DataFrame
    """`meter_id`, `cluster`, and for each of `FRAMEWORKS` the home's label (`labels`) and whether it is a
    medoid (`medoids`). Every framework starts warm, so that unchanged data leaves their scores alone too."""
    recommended: str
    next_id: int
    """No version has used this ID or a higher one."""
    recipe: str

    def clusters_of(self, meters: list[str]) -> Int32s:
        return self._rows_for(meters)["cluster"].fill_null(-1).to_numpy()

    def partitions_of(self, meters: list[str]) -> dict[str, Partition]:
        rows = self._rows_for(meters)
        return {
            name: Partition(
                np.asarray(rows["labels"].list.get(index).fill_null(-1), np.int32),
                rows["medoids"].list.get(index).fill_null(False).to_numpy(),
            )
            for index, name in enumerate(FRAMEWORKS)
        }

    def _rows_for(self, meters: list[str]) -> pl.DataFrame:
        wanted = pl.DataFrame({"meter_id": meters}, {"meter_id": pl.String})
        return wanted.join(self.homes, "meter_id", "left", maintain_order="left")


def recipe_of(settings: ProfileSettings) -> str:
    """A run starts from the last one only if that was asked the same question."""
    clusters = settings.clusters or f"up to {settings.most_clusters}"
    return f"{clusters} clusters, {settings.dimensions or 'elbow'} dimensions, seed {settings.seed}"
