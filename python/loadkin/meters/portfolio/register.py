"""The register as it stands, and what it says of a day."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from loadkin.arrays import Int32s
from loadkin.meters.portfolio.periods import NO_END, NO_START
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.register import REGISTER


def read_periods(store: Store, meters: pl.Series | None = None) -> pl.DataFrame:
    """The periods that hold, in order, with `first_day` and `stop_day` in place of their dates."""
    chosen = None if meters is None else pl.col("meter_id").is_in(meters.implode())
    rows = store.table(REGISTER).read(chosen, [name for name in REGISTER.schema if name != "received_at"])
    if rows["revision"].n_unique() > 1:
        rows = rows.filter(pl.col("revision") == pl.col("revision").max().over("meter_id"))
    return rows.select(
        pl.exclude("valid_from", "valid_to"),
        first_day=pl.col("valid_from").cast(pl.Int32).fill_null(NO_START),
        stop_day=(pl.col("valid_to").cast(pl.Int32) + 1).fill_null(NO_END),
    ).sort("meter_id", "first_day", "stop_day")


@dataclass(frozen=True, eq=False)
class Register:
    version: int
    periods: pl.DataFrame

    @classmethod
    def of(cls, store: Store) -> "Register":
        return cls(store.table(REGISTER).version(), read_periods(store))

    def refreshed(self, store: Store) -> "Register":
        return self if store.table(REGISTER).version() == self.version else Register.of(store)

    def __bool__(self) -> bool:
        return not self.periods.is_empty()

    @cached_property
    def attributes(self) -> list[str]:
        return sorted({name for values in self._decoded.values() for name in values})

    def supply(self) -> pl.DataFrame:
        """`meter_id`, `first_day` and `stop_day` of every period. An open end is `NO_START` or `NO_END`."""
        return self.periods.select("meter_id", "first_day", "stop_day")

    def on(self, day: int, attributes: Sequence[str] = ()) -> pl.DataFrame:
        """`meter_id`, `on_supply`, `annual_kwh`, `station` and those attributes, for each registered meter.

        A meter that is off supply has the values that it last had, or else those that it will join with.
        """
        meter, begun = pl.col("meter_id"), pl.col("first_day") <= day
        opens = meter.ne_missing(meter.shift())
        superseded = (begun & ~opens).shift(-1, fill_value=False)
        rows = self.periods.filter((begun | opens) & ~superseded)
        return rows.select(
            "meter_id",
            (begun & (pl.col("stop_day") > day)).alias("on_supply"),
            "annual_kwh",
            "station",
        ).hstack([self._attribute(rows["attributes"], name) for name in attributes])

    def stations(
        self, day: int, meters: pl.Series | list[str], labels: Int32s, count: int
    ) -> list[dict[str, float]]:
        """For each of `count` groups, how many of its meters have each weather station."""
        found: list[dict[str, float]] = [{} for _ in range(count)]
        if self.periods["station"].is_not_null().any():
            members = pl.DataFrame({"meter_id": meters, "label": labels}).filter(pl.col("label") >= 0)
            known = members.join(self.on(day).drop_nulls("station"), "meter_id")
            for label, station, size in known.group_by("label", "station").len().sort("station").iter_rows():
                found[label][station] = size
        return found

    @cached_property
    def _decoded(self) -> dict[str, dict[str, str]]:
        """Each distinct set of attributes, of which there are far fewer than meters."""
        return {text: json.loads(text) for text in self.periods["attributes"].unique()}

    def _attribute(self, texts: pl.Series, name: str) -> pl.Series:
        values = pl.Series([each.get(name) for each in self._decoded.values()], dtype=pl.String)
        known = pl.Series(list(self._decoded), dtype=pl.String)
        return texts.replace_strict(known, values, return_dtype=pl.String).alias(name)
