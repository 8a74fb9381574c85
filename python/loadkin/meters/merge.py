"""Overlapping runs resolved by precedence, as runs again or as a matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Float64s, Int32s
from loadkin.meters.buckets import Union, union_of
from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs, Tally

PERIOD_DAYS = 28


def period_slots(clock: Clock) -> int:
    """No stored run or file crosses a multiple of this."""
    return PERIOD_DAYS * clock.slots_per_day


@dataclass(frozen=True)
class Merged:
    periods: list[Runs]
    """In time order. Within each, runs do not overlap and are sorted by bucket, meter and time."""
    tally: Tally


@dataclass(frozen=True)
class Overlay:
    meters: list[str]
    values: NDArray[Any]
    clash: bool
    """Whether different values met, in which case `values` ignored precedence."""


def merge(parts: Sequence[Runs], clock: Clock, *, counted_from: int = 0) -> Merged:
    """Merge runs of one kind, given in order of arrival, and count those of `parts[counted_from:]`."""
    union = union_of([part.meters for part in parts])
    none = np.empty(0, np.int64)
    given = [
        (
            _columns(part, place),
            np.ascontiguousarray(part.precedence),
            none if part.precedences is None else part.precedences,
        )
        for part, place in zip(parts, union.places, strict=True)
    ]
    periods, counts = _core.merge_runs(given, len(union.meters), period_slots(clock), counted_from)
    wraps_at = _wraps_at(parts, union)
    merged = []
    for meter, start, offsets, values, precedence, each in periods:
        begins = np.diff(meter, prepend=-1) != 0
        used = meter[begins]
        merged.append(
            Runs(
                union.meters if len(used) == len(union.meters) else [union.meters[i] for i in used.tolist()],
                np.cumsum(begins, dtype=np.int32) - np.int32(1),
                start,
                offsets,
                values,
                precedence,
                None if wraps_at is None else wraps_at[used],
                each if len(each) else None,
            )
        )
    tally = Tally(*counts)
    return Merged(merged, tally if wraps_at is None else replace(tally, kwh=0.0))


def overlay(parts: Sequence[Runs], slots: range) -> Overlay:
    """Lay runs of one kind into a matrix of `slots`, with a row for each meter that has a run there."""
    union = union_of([part.meters for part in parts])
    present = np.zeros(len(union.meters), bool)
    for part, place in zip(parts, union.places, strict=True):
        present[place[part.meter[(part.start < slots.stop) & (part.stop > slots.start)]]] = True
    rows = np.where(present, np.cumsum(present) - 1, -1).astype(np.int32)
    values = pooled((int(present.sum()), len(slots)), parts[0].values.dtype)
    values.fill(np.nan)
    clashes = [
        len(paint(values, slots.start, part, rows[place]))
        for part, place in zip(parts, union.places, strict=True)
    ]
    meters = list(compress(union.meters, present.tolist()))
    return Overlay(meters, values, any(clashes))


def pooled(shape: tuple[int, ...], kind: np.dtype[Any]) -> NDArray[Any]:
    """As `np.empty`. Arrow's pool reuses memory, where NumPy has the system clear fresh pages."""
    return np.ndarray(shape, kind, pa.allocate_buffer(math.prod(shape) * kind.itemsize))


def paint(values: NDArray[Any], first: int, runs: Runs, place: Int32s) -> Int32s:
    """Lay runs into the rows that `place` gives their meters, and return the rows in which values clashed."""
    return _core.paint_runs(values, first, _columns(runs, place))


def _columns(runs: Runs, place: Int32s) -> tuple[Int32s, NDArray[Any], NDArray[Any], NDArray[Any]]:
    start, offsets, values = map(np.ascontiguousarray, (runs.start, runs.offsets, runs.values))
    return place[runs.meter], start, offsets, values


def _wraps_at(parts: Sequence[Runs], union: Union) -> Float64s | None:
    """The last limit given for each register."""
    if not parts or parts[0].wraps_at is None:
        return None
    limits = np.full(len(union.meters), np.nan)
    for part, place in zip(parts, union.places, strict=True):
        if part.wraps_at is not None:
            known = ~np.isnan(part.wraps_at)
            limits[place[known]] = part.wraps_at[known]
    return limits
