"""Groups' sums kept up to date by reading only what has changed."""

from collections.abc import Mapping
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from loadkin import _core
from loadkin.arrays import Bools, Float64s, Int32s, Int64s
from loadkin.batch.population.chunks import Chunk, by_chunk
from loadkin.batch.population.executor import Executor
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.recent import Recent
from loadkin.batch.population.salvage import salvage
from loadkin.batch.population.screening import UNSETTLED_DAYS, Screened
from loadkin.batch.population.sums import Sums, estimate_gaps
from loadkin.meters.panel import Readings


class KeptSums:
    """Keeps the sums of the readings and a list of the gaps. `update` gives what a fresh object would."""

    def __init__(self) -> None:
        self._meters = pl.Series(dtype=pl.String)
        self._labels: Int32s = np.empty(0, np.int32)
        self._parts: Mapping[str, range] = {}
        self._first = 0
        self._observed: Float64s = np.empty((0, 0))
        self._settled = 0
        """Sums from this slot on may change when the view of the readings grows."""
        self._gaps: Int64s = np.empty((0, 3), np.int64)
        """Rows of (meter, first slot, stop slot)."""

    def update(
        self,
        readings: Readings,
        recent: Recent,
        groups: Groups,
        first: int,
        stop: int,
        run: Executor | None = None,
        *,
        salvaging: bool = False,
    ) -> Sums:
        """Sum the slots from `first` to `stop`, which may pass `recent.origin`.

        With `salvaging`, the estimates of gaps use what the readings that were set aside still tell.
        """
        readings = Screened.of(readings.until(recent.origin) if stop <= recent.origin else readings)
        rows, add_up = recent.rows_of(self._meters), partial(_add_up, readings, len(groups.names), run)
        before = np.full(len(recent.meters), -1, np.int32)
        before[rows[rows >= 0]] = self._labels[rows >= 0]
        going = (self._labels >= 0) & (np.append(groups.labels, -1)[rows] != self._labels)
        coming = np.where(groups.labels != before, groups.labels, np.int32(-1))

        valid = self._still_valid(readings, first, stop)
        if len(self._observed) != len(groups.names) or going.sum() + (coming >= 0).sum() > len(before) // 4:
            valid[:] = False
        observed = np.zeros((len(groups.names), stop - first))
        staying = self._gaps[~going[self._gaps[:, 0]]]
        staying[:, 0] = rows[staying[:, 0]]
        gaps = [np.empty((0, 3), np.int64)]
        for low, high in _stretches(valid) + first:
            slots, part = range(low, high), observed[:, low - first : high - first]
            part += self._observed[:, low - self._first : high - self._first]
            part -= add_up(self._meters, np.where(going, self._labels, -1), slots)[0]
            added, their_gaps = add_up(recent.meter_ids, coming, slots)
            part += added
            clipped = np.column_stack([staying[:, 0], staying[:, 1:].clip(low, high)])
            gaps += [their_gaps, clipped[clipped[:, 1] < clipped[:, 2]]]
        for low, high in _stretches(~valid) + first:
            observed[:, low - first : high - first], their_gaps = add_up(
                recent.meter_ids, groups.labels, range(low, high)
            )
            gaps.append(their_gaps)

        self._meters, self._labels, self._parts = recent.meter_ids, groups.labels, readings.parts
        self._first, self._observed, self._gaps = first, observed, _joined(np.concatenate(gaps))
        self._settled = min(stop, _settled(readings))
        salvaged = None
        if salvaging:
            salvaged = salvage(readings, recent, groups, range(first, min(stop, recent.origin)))
        return estimate_gaps(readings.clock, first, observed, self._gaps, recent, groups, salvaged)

    def arrays(self) -> dict[str, ArrayLike]:
        """The state, for `restored` in another process."""
        return {
            "meters": np.frombuffer(self._meters.str.join("\n").item().encode(), np.uint8),
            "labels": self._labels,
            "part_names": np.array(list(self._parts), str),
            "part_slots": np.array([(part.start, part.stop) for part in self._parts.values()], np.int64),
            "slots": [self._first, self._settled],
            "observed": self._observed,
            "gaps": self._gaps,
        }

    @classmethod
    def restored(cls, arrays: Mapping[str, NDArray[Any]] | None) -> "KeptSums":
        kept = cls()
        if arrays and arrays["meters"].dtype == np.uint8 and arrays["meters"].size:
            kept._meters = pl.Series([arrays["meters"].tobytes().decode()]).str.split("\n")[0]
            kept._labels = arrays["labels"]
            slots = (range(*ends) for ends in arrays["part_slots"].tolist())
            kept._parts = dict(zip(arrays["part_names"].tolist(), slots, strict=True))
            kept._first, kept._settled = arrays["slots"].tolist()
            kept._observed, kept._gaps = arrays["observed"], arrays["gaps"]
        return kept

    def _still_valid(self, readings: Readings, first: int, stop: int) -> Bools:
        """For each slot, whether its kept sum holds."""
        slots, parts = np.arange(first, stop), readings.parts
        valid = (slots >= self._first) & (slots < min(self._settled, _settled(readings)))
        for name in parts.keys() ^ self._parts.keys():
            changed = parts.get(name) or self._parts[name]
            valid[max(changed.start - first, 0) : max(changed.stop - first, 0)] = False
        return valid


def _settled(readings: Readings) -> int:
    """The first slot whose verdict a longer view could still change."""
    return readings.clock.midnight(readings.clock.day_of(readings.span.stop) - UNSETTLED_DAYS)


def _add_up(
    readings: Readings, count: int, run: Executor | None, meters: pl.Series, labels: Int32s, slots: range
) -> tuple[Float64s, Int64s]:
    """The sums by group of the meters that have one, and their gaps."""
    totals, gaps = np.zeros((count, len(slots))), [np.empty((0, 3), np.int64)]
    if len(rows := np.flatnonzero(labels >= 0)):
        members = pl.DataFrame({"meter_id": meters[rows], "label": labels[rows].astype(np.int32)})
        work = partial(_add_up_chunk, count=count, slots=slots, few=len(rows) < len(meters) // 2)
        for sums, own_gaps in by_chunk(work, readings, members, run):
            totals += sums
            gaps.append(np.column_stack([rows[own_gaps[:, 0]], own_gaps[:, 1:]]))
    return totals, np.concatenate(gaps)


def _add_up_chunk(chunk: Chunk, count: int, slots: range, few: bool) -> tuple[Float64s, Int64s]:
    ids, rows, labels = (
        chunk.meters["meter_id"],
        *(chunk.meters[name].to_numpy() for name in ("row", "label")),
    )
    totals, unseen, gaps = np.zeros((count, len(slots))), np.ones(len(ids), bool), []
    places = dict(zip(ids.to_list(), range(len(ids)), strict=True))
    for panel in chunk.readings.panels(slots.start, slots.stop, list(places) if few else None):
        own = np.fromiter(map(places.get, panel.meters, repeat(-1)), np.int32, len(panel.meters))
        unseen[own[own >= 0]] = False
        found = _core.add_by_group(totals, panel.kwh, np.where(own < 0, own, labels[own]))
        gaps.append(np.column_stack([rows[own[found[:, 0]]], found[:, 1:] + np.int64(slots.start)]))
    gaps.append(np.column_stack([rows[unseen], np.tile([slots.start, slots.stop], (unseen.sum(), 1))]))
    return totals, np.concatenate(gaps)


def _stretches(chosen: Bools) -> Int64s:
    """Rows of (first, stop) for each stretch of `True`."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)


def _joined(gaps: Int64s) -> Int64s:
    """Sorted, with gaps that touch made one."""
    gaps = gaps[np.lexsort((gaps[:, 1], gaps[:, 0]))]
    apart = (gaps[1:, 0] != gaps[:-1, 0]) | (gaps[1:, 1] != gaps[:-1, 2])
    if not len(gaps):
        return gaps
    return np.column_stack([gaps[np.r_[True, apart], :2], gaps[np.r_[apart, True], 2]])
