"""Groups' sums kept up to date by reading only what has changed."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from loadkin.arrays import Bools, Float64s, Int32s, Int64s, stretches
from loadkin.batch.population import chunks
from loadkin.batch.population.adding import Added, Errand, add_up
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.batch.population.executor import Executor
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.meter_lists import at_rows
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

    def errand(self, readings: Readings, origin: int) -> Errand | None:
        """What `read_recent` can sum on its way, in the kept groups: the last slots, as far as they changed.

        A small population stays decoded in memory, so that a second read costs it little.
        """
        first = max(origin - ACTIVE_DAYS * readings.clock.slots_per_day, self._first)
        if len(self._meters) <= chunks.CHUNK_METERS or first >= origin:
            return None
        valid = self._still_valid(readings.until(origin), first, origin)
        slots = range(first + int(np.append(valid, False).argmin()), origin)
        return (
            Errand(self._meters, self._labels, Added.nothing(len(self._observed), slots)) if slots else None
        )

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
        errand: Errand | None = None,
    ) -> Sums:
        """Sum the slots from `first` to `stop`, which may pass `recent.origin`.

        With `salvaging`, the estimates of gaps use what the readings that were set aside still tell.
        `errand` is this object's, and was run when `recent` was read.
        """
        readings = Screened.of(readings.until(recent.origin) if stop <= recent.origin else readings)
        add, count = partial(add_up, readings, len(groups.names), run), len(groups.names)
        rows, before = recent.rows_of(self._meters), np.full(len(recent), -1, np.int32)
        before[rows[rows >= 0]] = self._labels[rows >= 0]
        going = (self._labels >= 0) & (at_rows(groups.labels, rows, -1) != self._labels)
        coming = np.where(groups.labels != before, groups.labels, np.int32(-1))

        # Kept sums have the meters that have left in them, and an errand's sums do not.
        valid, observed = self._still_valid(readings, first, stop), np.zeros((count, stop - first))
        kept, known_gaps = valid.copy(), [np.empty((0, 3), np.int64)]
        if len(self._observed) != count or going.sum() + (coming >= 0).sum() > len(before) // 4:
            valid[:] = kept[:] = False
        elif errand and first <= (fresh := errand.added.slots).start and fresh.stop == stop:
            valid[-len(fresh) :], kept[-len(fresh) :] = True, False
            observed[:, -len(fresh) :] = errand.added.load
            known_gaps += errand.added.gaps
        for low, high in stretches(kept) + first:
            part = observed[:, low - first : high - first]
            part += self._observed[:, low - self._first : high - self._first]
            part -= add(self._meters, np.where(rows < 0, self._labels, -1), range(low, high)).load
            clipped = np.column_stack([self._gaps[:, 0], self._gaps[:, 1:].clip(low, high)])
            known_gaps.append(clipped[clipped[:, 1] < clipped[:, 2]])
        gaps = [staying[~going[staying[:, 0]]] for staying in known_gaps]
        for staying in gaps:
            staying[:, 0] = rows[staying[:, 0]]
        for low, high in stretches(valid) + first:
            slots, part = range(low, high), observed[:, low - first : high - first]
            part -= add(self._meters, np.where(going & (rows >= 0), self._labels, -1), slots).load
            part += (added := add(recent.meter_ids, coming, slots)).load
            gaps += added.gaps
        for low, high in stretches(~valid) + first:
            added = add(recent.meter_ids, groups.labels, range(low, high))
            observed[:, low - first : high - first] = added.load
            gaps += added.gaps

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


def _joined(gaps: Int64s) -> Int64s:
    """Sorted, with gaps that touch made one."""
    gaps = gaps[np.argsort((gaps[:, 0] << 32) + gaps[:, 1])]
    apart = (gaps[1:, 0] != gaps[:-1, 0]) | (gaps[1:, 1] != gaps[:-1, 2])
    if not len(gaps):
        return gaps
    return np.column_stack([gaps[np.r_[True, apart], :2], gaps[np.r_[apart, True], 2]])
