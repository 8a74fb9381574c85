"""The user's own groups of meters, such as tariffs or feeders, in place of clusters."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from loadkin.batch.population.groups import TOTAL, Groups
from loadkin.batch.population.recent import Recent, require_enough
from loadkin.errors import InputError

log = logging.getLogger(__name__)

OTHER = "other"
MOST_GROUPS = 2000


@dataclass(frozen=True)
class OwnGroups:
    group_of: dict[str, str]
    min_size: int
    _said: set[str] = field(default_factory=set, repr=False, compare=False)

    @classmethod
    def of(cls, table: pl.DataFrame, min_size: int) -> "OwnGroups":
        """`table` has `meter_id` and one other column, or more if one of them is `group`."""
        # A spreadsheet may leave empty columns after the last.
        table = table.select(column for column in table if column.null_count() < len(table) or not len(table))
        table = table.rename(lambda name: name.strip().lower())
        others = [name for name in table.columns if name != "meter_id"]
        if "meter_id" not in table.columns or not (len(others) == 1 or "group" in others):
            raise InputError(
                "The groups need a column `meter_id` and one other, or one named `group`, "
                f"but have {', '.join(table.columns) or 'none'}."
            )
        pairs = table.select("meter_id", group="group" if "group" in others else others[0])
        pairs = (
            pairs.select(pl.all().cast(pl.String).str.strip_chars().replace("", None)).drop_nulls().unique()
        )
        if len(twice := pairs.filter(pl.col("meter_id").is_duplicated())["meter_id"].sort()):
            raise InputError(f"The meter {twice[0]!r} is in more than one group.")
        if (pairs["group"] == TOTAL).any():
            raise InputError(f"No group may be named {TOTAL!r}: that is the sum of them all.")
        if (count := pairs["group"].n_unique()) > MOST_GROUPS:
            raise InputError(f"There are {count:,} groups, and the limit is {MOST_GROUPS:,}.")
        return cls(dict(pairs.iter_rows()), min_size)

    def groups(self, recent: Recent) -> Groups:
        """Meters with no group, and groups with too few, make up `other`.

        The total less the rest would reveal `other`, so it must be large enough too.
        """
        if self.group_of.keys().isdisjoint(recent.meters):
            raise InputError(f"None of the active meters, such as {recent.meters[0]!r}, is in the groups.")
        require_enough(len(recent.meters), int(recent.live.sum()), self.min_size)
        given = np.array([self.group_of.get(meter, OTHER) for meter in recent.meters])
        names, labels = np.unique(given, return_inverse=True)
        sizes = recent.cover(labels, len(names))
        pooled = (sizes < self.min_size) | (names == OTHER)
        while 0 < recent.cover(pooled[labels].astype(np.int32), 2)[1] < self.min_size:
            pooled[np.where(pooled, np.inf, sizes).argmin()] = True
        if unsaid := sorted(set(names[pooled].tolist()) - self._said - {OTHER}):
            self._said.update(unsaid)
            log.warning(
                "So that no series has fewer than %d meters, %r takes in %s%s.",
                *(self.min_size, OTHER, ", ".join(map(repr, unsaid[:10])), " and more" * (len(unsaid) > 10)),
            )
        places = np.where(pooled, (~pooled).sum(), np.cumsum(~pooled) - 1)
        return Groups(names[~pooled].tolist() + [OTHER] * int(pooled.any()), places[labels].astype(np.int32))


def read_groups(path: Path) -> pl.DataFrame:
    try:
        if path.suffix.lower() == ".parquet":
            return pl.read_parquet(path, glob=False)
        with path.open("rb") as file:
            separator = chr(max(b",;\t", key=file.readline(4096).count))
        return pl.read_csv(path, separator=separator, infer_schema=False, glob=False)
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read the groups in {path} as Parquet or UTF-8 CSV: {cause}") from None
