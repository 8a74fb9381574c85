"""The stored rows of one variable, and their values at the store's intervals."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Float64s, Int64s

HOUR = 3_600_000_000
END_OF_TIME = 1 << 62
# Weather is interpolated over a gap of up to one usual step, which is held within these bounds.
_LEAST_REACH, _MOST_REACH = 3 * HOUR, 24 * HOUR
# The usual step is the median of this many of the newest.
_STEPS_SAMPLED = 200


@dataclass(frozen=True)
class Record:
    """One variable at one station, by time. The best-informed row of a time comes last."""

    time: Int64s
    """In microseconds since the epoch."""
    value: Float64s
    issued: Int64s
    """When a forecast was issued. An observation has its own time, as it cannot be known sooner."""
    observed: Bools

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Record":
        """From `timestamp`, `value` and `issued_at`, in the order of `read_weather`."""
        time = rows["timestamp"].dt.epoch("us")
        issued = rows["issued_at"].dt.epoch("us")
        return cls(
            time.to_numpy(),
            rows["value"].cast(pl.Float64).to_numpy(),
            issued.fill_null(time).to_numpy(),
            issued.is_null().to_numpy(),
        )

    def around(self, times: Int64s) -> "Record":
        """Without the rows that are too early or too late to bear on `times`."""
        ends = np.searchsorted(self.time, [times[0, 0] - _MOST_REACH, times[-1, -1] + _LEAST_REACH])
        rows = slice(*ends)
        return Record(self.time[rows], self.value[rows], self.issued[rows], self.observed[rows])

    def interpolated(self, chosen: Bools, times: Int64s) -> Float32s:
        """The `chosen` rows' values at `times`, and NaN where no row is near."""
        stamps, values = self._best(chosen)
        if len(stamps) < 2:
            return np.full(times.shape, np.nan, np.float32)
        reach = np.clip(_usual_step(stamps), _LEAST_REACH, _MOST_REACH)
        found: Float32s = np.interp(times, stamps, values).astype(np.float32)
        ends = np.r_[-END_OF_TIME, stamps, END_OF_TIME]
        gaps = np.flatnonzero(np.diff(ends) > reach + _LEAST_REACH)
        starts = np.searchsorted(times.reshape(-1), ends[gaps] + reach, "right")
        stops = np.searchsorted(times.reshape(-1), ends[gaps + 1] - _LEAST_REACH)
        for start, stop in zip(starts, stops, strict=True):
            found.reshape(-1)[start:stop] = np.nan
        return found

    def held(self, chosen: Bools, times: Int64s, step: int) -> Float32s:
        """As a price does, each value holds from its stamp for one usual step.

        Intervals of `step` microseconds around `times` take the mean of values that change more often.
        """
        stamps, values = self._best(chosen)
        if len(stamps) < 2:
            return np.full(times.shape, np.nan, np.float32)
        usual = _usual_step(stamps)
        # A daily value lasts an hour longer when the clocks go back.
        lasts = usual + (HOUR if usual >= _MOST_REACH else 0)
        samples = -(-step // max(usual, step // 12))
        moments = times[..., None] + ((np.arange(samples) + 0.5) / samples * step - step / 2).astype(np.int64)
        rows = np.searchsorted(stamps, moments, "right") - 1
        found = np.where((rows >= 0) & (moments - stamps[rows] < lasts), values[rows], np.nan)
        return np.asarray(found.mean(axis=-1), np.float32)

    def _best(self, chosen: Bools) -> tuple[Int64s, Float64s]:
        stamps, values = self.time[chosen], self.value[chosen]
        last = np.diff(stamps, append=END_OF_TIME) != 0
        return stamps[last], values[last]


def _usual_step(stamps: Int64s) -> int:
    steps = np.sort(np.diff(stamps[-_STEPS_SAMPLED:]))
    return int(steps[len(steps) // 2])
