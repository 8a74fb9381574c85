"""The reader's front door: files and frames in, runs and an account out."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock
from loadkin.meters.reading.account import Account
from loadkin.meters.runs import Runs, now_micros
from loadkin.settings.reading import ReadSettings

Input = str | PathLike[str] | pl.DataFrame | Any
Inputs = Input | Sequence[Input]


def _frames(inputs: Inputs) -> Iterator[pl.DataFrame]:
    for one in inputs if isinstance(inputs, list | tuple) else [inputs]:
        if isinstance(one, str | PathLike):
            name = str(one)
            text = {"meter_id": pl.String}
            scan = (
                pl.scan_parquet(name)
                if name.endswith(".parquet")
                else pl.scan_csv(name, try_parse_dates=True, schema_overrides=text, infer_schema_length=10000)
            )
            yield from scan.collect_batches(chunk_size=1 << 21)
        else:
            yield pl.DataFrame(one)


class Source:
    def __init__(self, inputs: Inputs, settings: ReadSettings | None, clock: Clock) -> None:
        self._inputs, self._clock = inputs, clock
        self.account = Account()

    def __iter__(self) -> Iterator[Runs]:
        received = now_micros()
        for frame in _frames(self._inputs):
            self.account.rows += len(frame)
            self.account.missing += frame["kwh"].null_count()
            ids = frame["meter_id"].cast(pl.String).rle().struct.unnest()
            names = ids["value"].unique(maintain_order=True)
            meter = np.repeat(ids["value"].cast(pl.Enum(names)).to_physical().to_numpy(), ids["len"])
            slot = self._clock.slot_at(frame["timestamp"].dt.epoch("us").to_numpy())
            rank = np.full(len(frame), received)
            if "updated_at" in frame.columns:
                rank = frame["updated_at"].dt.epoch("us").fill_null(received).to_numpy()
            breaks = (np.diff(slot) != 1) | (meter[1:] != meter[:-1]) | (rank[1:] != rank[:-1])
            firsts = np.flatnonzero(np.r_[True, breaks])
            values = frame["kwh"].cast(pl.Float32).to_numpy()
            offsets = np.r_[firsts, len(frame)]
            yield Runs(
                names.to_list(), meter[firsts].astype(np.int32), slot[firsts], offsets, values, rank[firsts]
            )


def natural_minutes(inputs: Inputs, settings: ReadSettings | None, timezone: str) -> int:
    """The store interval that suits these files."""
    return int(next(_frames(inputs))["timestamp"].unique().sort().diff().dt.total_minutes().mode()[0])
