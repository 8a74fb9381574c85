"""The periods that users have excluded or included. Where they overlap, the later ruling holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loadkin.arrays import Int32s
from loadkin.batch.population.screening.report import code_of
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.exclusions import EXCLUSIONS

NO_RULINGS = np.empty((0, 4), np.int32)
_COLUMNS = pl.Schema({"meter_id": pl.String, "first": pl.Int64, "stop": pl.Int64, "code": pl.Int32})


@dataclass(frozen=True, eq=False)
class Rulings:
    rows: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_COLUMNS))
    """Oldest first. A null `meter_id` is every meter, and code 0 keeps the readings."""
    version: int = -1

    @classmethod
    def of(cls, store: Store) -> "Rulings":
        table = store.table(EXCLUSIONS)
        if (version := table.version()) < 0:
            return cls()
        stored = table.read().sort("at", "meter_id")
        first, stop = (
            store.clock.slot_at(stored[name].to_physical().to_numpy()) for name in ("start", "end")
        )
        codes = np.where(stored["excluded"].to_numpy(), code_of("excluded"), 0)
        rows = stored.select("meter_id", first=first, stop=stop, code=codes)
        return cls(rows.cast(_COLUMNS), version)

    @property
    def parts(self) -> dict[str, range]:
        """A name for the rulings on each period, which changes when they do."""
        periods = self.rows.with_row_index().group_by("first", "stop").agg(pl.struct(pl.all()).hash().sum())
        return {
            f"rulings-{first}-{stop}-{digest}": range(first, stop) for first, stop, digest in periods.rows()
        }

    def on(self, panel: Panel) -> Int32s:
        """Rows of (meter's row or -1, first column, stop column, code), as the kernel takes them."""
        if self.rows.is_empty():
            return NO_RULINGS
        rows = self.rows.filter(pl.col("first") < panel.stop, pl.col("stop") > panel.first)
        row = pl.col("meter_id").replace_strict(panel.meters, range(len(panel.meters)), default=None)
        placed = rows.select(
            pl.when(pl.col("meter_id").is_null()).then(-1).otherwise(row).alias("row"),
            pl.col("first", "stop").clip(panel.first, panel.stop) - panel.first,
            "code",
        )
        return np.ascontiguousarray(placed.drop_nulls().to_numpy(), np.int32)


def add_ruling(store: Store, slots: range, meters: Sequence[str] | None, *, excluded: bool) -> None:
    rows = pl.DataFrame({"meter_id": pl.Series([None] if meters is None else meters, dtype=pl.String)})
    start, end = store.clock.time(slots.start), store.clock.time(slots.stop)
    store.table(EXCLUSIONS).append(
        rows.with_columns(at=datetime.now(UTC), start=start, end=end, excluded=excluded)
    )
