"""Readings out as messages, in time order and at a chosen pace."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs

_BLOCK_VALUES = 1 << 19
_BLOCK_MESSAGES = 50_000


@dataclass(frozen=True)
class Block:
    """Messages that fit in one request."""

    keys: list[bytes]
    values: list[bytes]
    readings: int


@dataclass
class Pacer:
    pace: float | None
    """Seconds of readings in a second, or None for no waiting."""
    clock: Clock
    _zero: float | None = None

    def wait_for(self, slot: int) -> None:
        if self.pace is not None:
            due = slot * self.clock.step / self.pace
            self._zero = time.monotonic() - due if self._zero is None else self._zero
            time.sleep(max(self._zero + due - time.monotonic(), 0))


def slots_per_message(pace: float | None, clock: Clock) -> int:
    """A second's worth, but at least one and at most a day's."""
    return clock.slots_per_day if pace is None else max(int(min(pace / clock.step, clock.slots_per_day)), 1)


def windows(runs: Runs, length: int) -> Iterator[range]:
    span = runs.span
    return (range(at, at + length) for at in range(span.start // length * length, span.stop, length))


def blocks(runs: Runs, slots: range, clock: Clock, given_before: int) -> Iterator[Block]:
    """The messages for some slots. A precedence before `given_before` is sent as `updated_at`."""
    first, stop = np.maximum(runs.start, slots.start), np.minimum(runs.stop, slots.stop)
    inside, ids = np.flatnonzero(first < stop), pl.Series(runs.meters, dtype=pl.String)
    step = min(max(_BLOCK_VALUES // len(slots), 1), _BLOCK_MESSAGES)
    for chosen in (inside[at : at + step] for at in range(0, len(inside), step)):
        lengths = (stop - first)[chosen]
        run = np.repeat(chosen, lengths)
        slot = first[run] + np.arange(len(run)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        place = runs.offsets[run] + slot - runs.start[run]
        precedence = runs.precedence[run] if runs.precedences is None else runs.precedences[place]
        rows = pl.DataFrame(
            {
                "run": run,
                "meter": runs.meter[run],
                "slot": slot,
                "value": pl.Series(runs.values[place], nan_to_null=True),
                "updated_at": np.where(precedence < given_before, precedence, -1),
            }
        )
        messages = (
            rows.group_by(
                pl.struct("run", "updated_at").rle_id().alias("message").set_sorted(), maintain_order=True
            )
            .agg(pl.col("meter", "slot", "updated_at").first(), "value", readings=pl.count("value"))
            .filter(pl.col("readings") > 0)
        )
        for part in messages.iter_slices(_BLOCK_MESSAGES):
            yield _block(part, runs, ids, clock, single=len(slots) == 1)


def json_lines(rows: pl.DataFrame) -> list[bytes]:
    times = pl.col(pl.Datetime("us", "UTC"), pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    return rows.with_columns(times).write_ndjson().encode().splitlines()


def _block(messages: pl.DataFrame, runs: Runs, ids: pl.Series, clock: Clock, *, single: bool) -> Block:
    meter, values = messages["meter"], messages["value"]
    fields = {
        "meter_id": ids.gather(meter),
        "timestamp": pl.Series(clock.micros(messages["slot"].to_numpy())).cast(pl.Datetime("us")),
        # So that a store with another interval rejects them, and does not misplace them.
        "minutes": clock.minutes,
        "kwh" if runs.wraps_at is None else "register": values.list.first() if single else values,
    }
    if runs.wraps_at is not None:
        fields["wraps_at"] = pl.Series(runs.wraps_at, nan_to_null=True).gather(meter)
    if (messages["updated_at"] >= 0).any():
        fields["updated_at"] = messages["updated_at"].replace(-1, None).cast(pl.Datetime("us"))
    rows = pl.DataFrame(fields)
    return Block(
        rows["meter_id"].cast(pl.Binary).to_list(), json_lines(rows), int(messages["readings"].sum())
    )
