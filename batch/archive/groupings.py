"""Which meters each run covered, and in which groups: clusters, the user's own groups and levels alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import polars as pl

from loadkin.batch.population.groups import Groups
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import GROUPINGS


@dataclass(frozen=True, eq=False)
class Members:
    meters: pl.Series
    groups: Groups
    """It has a label for each of `meters`."""
    erasures: int = 0
    """The store's count of them. Later runs must not share a grouping that an erasure has changed."""

    @cached_property
    def key(self) -> str:
        """Runs with the same members share one stored grouping."""
        digest = blake2b(repr((self.erasures, self.groups.names)).encode(), digest_size=8)
        digest.update(self.meters.str.join("\n").item().encode())
        digest.update(self.groups.labels.tobytes())
        return digest.hexdigest()

    def namesakes(self, names: list[str], sizes: Iterable[int]) -> pl.Series:
        """For each group, its name if that is the ID of its only meter. Erasure must find those."""
        alone = [name if size == 1 else None for name, size in zip(names, sizes, strict=True)]
        meters = set(self.meters) if any(alone) else set()
        return pl.Series([name if name in meters else None for name in alone], dtype=pl.String)

    def rows(self) -> pl.DataFrame:
        names = self.groups.names
        placed = pl.DataFrame({"position": self.groups.labels, "meter_ids": self.meters})
        groups = pl.DataFrame({"name": names, "meter_id": self.namesakes(names, self.groups.sizes)})
        return (
            groups.with_row_index("position")
            .cast({"position": pl.Int32})
            .join(placed.group_by("position").agg("meter_ids"), "position", how="left", maintain_order="left")
            .with_columns(grouping=pl.lit(self.key))
        )


def save_groupings(store: Store, groupings: Iterable[Members]) -> None:
    distinct, table = {members.key: members for members in groupings}, store.table(GROUPINGS)
    held = set(table.read(pl.col("grouping").is_in(list(distinct)), ["grouping"])["grouping"])
    if lacking := [members.rows() for key, members in distinct.items() if key not in held]:
        table.append_new(pl.concat(lacking), ["grouping"])


def read_grouping(store: Store, key: str) -> Members:
    """Erased meters are no longer in it."""
    rows = store.table(GROUPINGS).read(pl.col("grouping") == key).sort("position")
    sizes = rows["meter_ids"].list.len().fill_null(0).to_numpy()
    labels = np.arange(len(rows), dtype=np.int32).repeat(sizes)
    meters = rows["meter_ids"].filter(sizes > 0).explode()
    return Members(meters, Groups(rows["name"].to_list(), labels))
