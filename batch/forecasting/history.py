"""Load as the experts see it: series x days x times of day, on the local clock, with no gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s, Int64s
from loadkin.batch.calendar.days import Calendar
from loadkin.batch.forecasting.gaps import fill_gaps
from loadkin.batch.forecasting.inputs.outlook import Outlook
from loadkin.batch.forecasting.inputs.stations import Stations
from loadkin.batch.forecasting.lags import earlier
from loadkin.batch.forecasting.priors import Priors, fitted_priors

# A day counts as known when this share of it was measured.
_LEAST_PRESENT = 0.8
# Added to the load, in mean loads, so that 0 has a logarithm.
_LIFT = np.float32(0.05)


@dataclass(frozen=True)
class History:
    """The last row is the day to forecast.

    An expert forecasts every row as it could have been forecast then: from the load up to `gap` intervals
    before that row's midnight. So past errors measure the very task at hand, at any delay or horizon.
    """

    load: Float32s
    """In units of `scale`. Gaps, and all from the origin on, hold stand-ins from earlier days."""
    scale: Float64s
    series: Int64s
    """Each row's place among the forecast's series, where 0 is the total. Experts get a few at a time."""
    known: Bools
    """Series x days: measured, and so fit to learn from."""
    gap: int
    calendar: Calendar
    reported: Bools
    """The days on which the total was measured. `take` keeps this, even where it leaves the total out."""
    comparable: Bools
    """The days that have all the weather that the target day has."""
    summed: bool = False
    """Whether series 0 is the sum of the others."""
    thorough: bool = True
    """False for the small series among many, which are too noisy to repay the experts' finer work."""
    stations: Mapping[str, Stations] = field(default_factory=dict)
    """Each weather variable at each station."""
    weather: Mapping[str, Outlook] = field(default_factory=dict)
    """Each weather variable as each series feels it. It is filled in before any expert is asked."""
    inputs: Mapping[str, Outlook] = field(default_factory=dict)
    effects: Mapping[str, Outlook] = field(default_factory=dict)
    """What has been taken out of `load`, by cause. Only loadkin's own experts are given load without it."""
    additive: Bools | None = None
    """The series that include generation, if that is known."""
    priors: Priors = field(default_factory=fitted_priors)
    notes: tuple[str, ...] = ()
    """What the user should know of the target day's weather and inputs."""

    @classmethod
    def of(cls, load: Float32s, calendar: Calendar, *, summed: bool = False) -> "History":
        """`load` is in kWh, NaN in gaps and from the origin on, and is overwritten."""
        missing = np.isnan(load)
        known = missing.mean(axis=2) <= 1 - _LEAST_PRESENT
        gap = int(np.argmin(missing[0].reshape(-1)[::-1])) - load.shape[2]
        fill_gaps(load, missing)
        scale = np.array([np.abs(series).mean(dtype=np.float64) for series in load])
        load /= np.where(scale > 0, scale, 1).astype(np.float32)[:, None, None]
        known[:, len(calendar.days) - 1 + -gap // load.shape[2] :] = False
        return cls(
            load,
            scale,
            np.arange(len(load)),
            known,
            gap,
            calendar,
            known[0],
            np.ones(load.shape[1], bool),
            summed,
        )

    def take(self, series: Int64s | slice, days: int | None = None) -> "History":
        """Some of the series, and at most their last `days`."""
        rows, calendar = slice(-min(days or self.days, self.days), None), self.calendar

        def part(outlooks: Mapping[str, Outlook]) -> dict[str, Outlook]:
            return {name: outlook.take(series, rows) for name, outlook in outlooks.items()}

        return replace(
            self,
            load=self.load[series, rows],
            scale=self.scale[series],
            series=self.series[series],
            known=self.known[series, rows],
            calendar=calendar.between(calendar.days[rows][0], calendar.days[-1] + 1),
            reported=self.reported[rows],
            comparable=self.comparable[rows],
            stations={name: each.take(series, rows) for name, each in self.stations.items()},
            weather=part(self.weather),
            inputs=part(self.inputs),
            effects=part(self.effects),
            additive=None if self.additive is None else self.additive[series],
        )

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
    def transformed(self) -> Float32s:
        """The logarithm of consumption, whose changes are proportions. Net load is left as it is."""
        if self._net.all():
            return self.load
        return np.where(self._net, self.load, np.log(self.load.clip(0) + _LIFT))

    def transformed_back(self, values: Float32s) -> Float32s:
        """Consumption is held to a few times the highest ever seen."""
        highest = self.transformed.max(axis=(1, 2), keepdims=True)
        return np.where(self._net, values, np.exp(np.minimum(values * ~self._net, highest + 1)) - _LIFT)

    @cached_property
    def _net(self) -> Bools:
        return (self.exports if self.additive is None else self.exports | self.additive)[:, None, None]

    @cached_property
    def usable(self) -> Bools:
        """Series x days: known, and so was the day that it is forecast from."""
        usable = self.known & earlier(self.known, self.lead, axis=1)
        usable[:, : self.lead] = False
        return usable
