"""Load as the experts see it: series x days x times of day, on the local clock, with no gaps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s, Int64s
from loadkin.batch.calendar.days import Calendar
from loadkin.batch.forecasting.inputs.temperature import Temperature
from loadkin.batch.forecasting.lags import earlier
from loadkin.batch.forecasting.repair import fill_gaps, trim_freaks

# A day counts as known when this share of it was measured.
_LEAST_PRESENT = 0.8


@dataclass(frozen=True)
class History:
    """The last row is the day to forecast.

    An expert forecasts every row as it could have been forecast then: from the load up to `gap` intervals
    before that row's midnight. So past errors measure the very task at hand, at any delay or horizon.
    """

    load: Float32s
    """In units of `scale`. Gaps, and all from the origin on, hold stand-ins from earlier days."""
    scale: Float64s
    known: Bools
    """Series x days: measured, and so fit to learn from."""
    gap: int
    calendar: Calendar
    temperature: Temperature | None
    notes: tuple[str, ...] = ()
    """What the user should know of the target day's weather and inputs."""

    @classmethod
    def of(
        cls, load: Float32s, calendar: Calendar, temperature: Temperature | None, *, summed: bool = False
    ) -> "History":
        """`load` is in kWh, NaN in gaps and from the origin on, and is overwritten.

        `summed` says that series 0 is the sum of the others, in which a freak shows more plainly.
        """
        parts = load[1:] if summed else load
        trim_freaks(parts)
        if summed:
            np.sum(parts, axis=0, out=load[0])
        missing = np.isnan(load)
        known = missing.mean(axis=2) <= 1 - _LEAST_PRESENT
        gap = int(np.argmin(missing[0].reshape(-1)[::-1])) - load.shape[2]
        fill_gaps(load, missing)
        scale = np.abs(load).mean(axis=(1, 2), dtype=np.float64)
        load /= np.where(scale > 0, scale, 1).astype(np.float32)[:, None, None]
        known[:, len(calendar.days) - 1 + -gap // load.shape[2] :] = False
        return cls(load, scale, known, gap, calendar, temperature)

    def take(self, series: Int64s) -> "History":
        return replace(self, load=self.load[series], scale=self.scale[series], known=self.known[series])

    @property
    def days(self) -> int:
        return int(self.load.shape[1])

    @property
    def slots(self) -> int:
        return int(self.load.shape[2])

    @property
    def lead(self) -> int:
        """Days from the last whole day that is known to the day that is forecast."""
        return 1 - (-self.gap // self.slots)

    def last_seen(self, values: Float32s) -> Float32s:
        """For each row of `values` (... x days x times of day), the newest value known for each time."""
        seen = earlier(values, self.lead, axis=-2)
        if newer := -self.gap % self.slots:
            seen[..., :newer] = earlier(values[..., :newer], self.lead - 1, axis=-2)
        return seen

    def last_hours(self, seen: Float32s, hours: float) -> Float32s:
        """The mean of `last_seen` values over the `hours` before the origin, or over its last interval."""
        count = max(1, round(hours * self.slots / 24))
        weights = np.zeros((self.slots, 1), np.float32)
        weights[(-self.gap - 1 - np.arange(count)) % self.slots] = 1 / count
        return seen @ weights

    def weeks_before(self, values: Float32s) -> Float32s:
        """For each row, the last known day that fell on the same day of the week."""
        return earlier(values, 7 * -(-self.lead // 7))

    def fading(self, hours: float) -> Float32s:
        """For each time of day, how much is left of something seen at the origin that fades in `hours`."""
        since = (self.gap + np.arange(self.slots)) * 24 / self.slots
        # The floor keeps products clear of subnormal numbers, which are slow.
        return np.exp(-np.minimum(since / hours, 20), dtype=np.float32)

    @cached_property
    def exports(self) -> Bools:
        """Whether each series has ever been below zero."""
        return np.asarray(self.load.min(axis=(1, 2)) < 0)

    @cached_property
    def logs(self) -> Float32s:
        """The load on a scale where changes are proportions. Net load is first lifted well above zero."""
        logs: Float32s = np.log(self.load + self._lift)
        return logs

    def from_logs(self, logs: Float32s) -> Float32s:
        """A forecast is held to a few times the highest load ever seen."""
        load: Float32s = np.exp(np.minimum(logs, self.logs.max(axis=(1, 2), keepdims=True) + 1)) - self._lift
        return load

    @cached_property
    def _lift(self) -> Float32s:
        lowest = self.load.min(axis=(1, 2), keepdims=True)
        return np.where(lowest < 0, 0.5 - 3 * lowest, np.float32(0.05))

    @cached_property
    def usable(self) -> Bools:
        """Series x days: known, and so was the day that it is forecast from."""
        usable = self.known & earlier(self.known, self.lead, axis=1)
        usable[:, : self.lead] = False
        return usable
