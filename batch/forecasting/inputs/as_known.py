"""One variable as it was known when a forecast was made, with stand-ins for the days that lack it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from loadkin.arrays import Bools, Float32s, Int64s
from loadkin.batch.calendar.days import Calendar
from loadkin.batch.forecasting.inputs.outlook import Outlook
from loadkin.batch.forecasting.inputs.plausibility import absurd_days
from loadkin.batch.forecasting.inputs.records import END_OF_TIME, HOUR, Record
from loadkin.batch.forecasting.inputs.stand_ins import (
    from_other_stations,
    from_recent_days,
    with_typical_error,
)
from loadkin.batch.forecasting.inputs.variables import WEATHER_VARIABLES, other_input

# The share of a day that a variable must cover, and the number of such days that a model needs.
_LEAST_COVER, _FEWEST_DAYS = 0.75, 7
# A day counts as having a feed of weather forecasts if they span this much of it, or if they came for this
# many of the 7 days before.
_SUPPLIED_SPAN, _SUPPLIED_DAYS = 12 * HOUR, 3


class Source(Enum):
    """Where the target day's values came from."""

    FORECAST = auto()
    FIRST_FORECASTS = auto()
    """A forecast, with too few earlier ones to measure their error."""
    OBSERVED = auto()
    BELATED = auto()
    MISSING = auto()
    ABSURD = auto()
    TOO_SHORT = auto()
    """Too few days have the variable to learn from, so it is not used."""
    MOSTLY_ABSURD = auto()
    """Enough days have it, but too few are plausible."""


@dataclass(frozen=True)
class Known:
    source: Source
    outlook: Outlook | None = None
    comparable: Bools | None = None
    """The days whose hindcast is as well informed as the target day's forecast."""
    dropouts: int = 0
    """Stations that had the variable within the last week, but not for the target day."""


@dataclass(frozen=True)
class Occasion:
    """The days of one forecast's history, which end in the target day."""

    calendar: Calendar
    deadlines: Int64s
    """For each day, the microsecond at which it is forecast, as far ahead as the target day is."""
    belated: bool
    """Whether later rows may be used for a target day that nothing had come for by its deadline."""

    @property
    def step(self) -> int:
        return 24 * HOUR // int(self.calendar.micros.shape[1])

    @property
    def days_ahead(self) -> int:
        """From the last whole day before the deadline to the target day."""
        ends = self.calendar.micros[:, -1]
        return max(len(ends) - 1 - int(np.searchsorted(ends, self.deadlines[-1])), 0) + 1

    def day_of(self, times: Int64s) -> Int64s:
        """Each time's row. Times beyond either end belong to the nearest day."""
        return np.searchsorted(self.calendar.micros[1:, 0] - self.step // 2, times, "right")


def weather_as_known(name: str, stations: Sequence[Record], occasion: Occasion) -> Known:
    times, now = occasion.calendar.micros, int(occasion.deadlines[-1])
    records = [each.around(times) for each in stations]
    days = [occasion.day_of(each.time) for each in records]
    supplied = _forecasts_supplied(records, days, len(times))

    def on_grid(chosen: Sequence[Bools]) -> Float32s:
        values = np.stack(
            [each.interpolated(rows, times) for each, rows in zip(records, chosen, strict=True)]
        )
        # Loggers often leave out the irradiance at night.
        needed = occasion.calendar.sun > 0 if name == "ghi" else np.ones(times.shape, bool)
        return _whole_days(values, needed)

    pairs = list(zip(records, days, strict=True))
    # A forecast that is issued at the very deadline is in time; an observation made then is not.
    best = on_grid(
        [(each.issued < now + ~each.observed) | (each.observed & ~supplied[day]) for each, day in pairs]
    )
    timely = None
    if any(not each.observed.all() for each in records):
        timely = on_grid([~each.observed & (each.issued <= occasion.deadlines[day]) for each, day in pairs])
    source = Source.FORECAST if timely is not None and _has(timely)[-1] else Source.OBSERVED
    if occasion.belated and not (_has(best)[-1] and _has(best).sum() >= _FEWEST_DAYS):
        best = on_grid([each.issued < END_OF_TIME for each in records])
        source = Source.BELATED
    return _completed(name, best, timely, source, occasion)


def input_as_known(name: str, record: Record, occasion: Occasion) -> Known:
    """A row with no issue time is taken to have been known all along."""
    times, source = occasion.calendar.micros, Source.FORECAST
    values = record.held(record.observed | (record.issued <= occasion.deadlines[-1]), times, occasion.step)
    if occasion.belated and np.isnan(values[-1]).any():
        later = record.held(record.issued < END_OF_TIME, times, occasion.step)
        if np.isnan(later[-1]).sum() < np.isnan(values[-1]).sum():
            values, source = later, Source.BELATED
    return _completed(
        f"input:{name}", _whole_days(values[None], np.ones(times.shape, bool)), None, source, occasion
    )


def _completed(
    name: str, best: Float32s, timely: Float32s | None, source: Source, occasion: Occasion
) -> Known:
    """`best` and `timely` are stations x days x times, and NaN on the days that a station lacks."""
    variable = WEATHER_VARIABLES.get(name) or other_input(name)
    sent = _has(best)
    best[absurd_days(name, variable, best, best, occasion.calendar.sun)] = np.nan
    measured = _has(best)
    if measured.sum() < (needed := min(_FEWEST_DAYS, len(measured))):
        return Known(Source.TOO_SHORT if sent.sum() < needed else Source.MOSTLY_ABSURD)
    lately = ~np.isnan(best[:, -8:, 0])
    dropouts = int((lately.any(axis=1) & ~lately[:, -1]).sum())
    observed = from_other_stations(best)
    rows = np.flatnonzero(~measured)
    observed[:, rows] = from_recent_days(observed, measured, rows, 1, variable)
    every_day = np.arange(len(measured))
    if not measured[-1]:
        # Every hindcast goes without the variable too, so that the bands allow for its absence.
        foreseen = from_recent_days(observed, measured, every_day, occasion.days_ahead, variable)
        return Known(Source.ABSURD if sent[-1] else Source.MISSING, Outlook(observed, foreseen))
    if timely is None or source is Source.OBSERVED:
        return Known(source, Outlook(observed, observed), measured, dropouts)
    timely[absurd_days(name, variable, timely, observed, occasion.calendar.sun)] = np.nan
    foreseen, lacking = from_other_stations(timely), every_day[~_has(timely)]
    foreseen[:, lacking] = with_typical_error(
        name, observed[:, lacking], occasion.calendar.days[lacking], occasion.days_ahead
    )
    foreseen[:, -1] = observed[:, -1]
    if source is Source.FORECAST and len(measured) - len(lacking) < _FEWEST_DAYS:
        source = Source.FIRST_FORECASTS
    return Known(source, Outlook(observed, foreseen), measured, dropouts)


def _forecasts_supplied(records: Sequence[Record], days: Sequence[Int64s], count: int) -> Bools:
    """For each day, whether forecasts were being supplied. Observations stand in for them only otherwise."""
    first, last = np.full(count, END_OF_TIME), np.full(count, -END_OF_TIME // 2)
    for record, day in zip(records, days, strict=True):
        np.minimum.at(first, day[~record.observed], record.time[~record.observed])
        np.maximum.at(last, day[~record.observed], record.time[~record.observed])
    in_last_week = np.convolve(last >= first, np.r_[0, np.ones(7)])[:count]
    return np.asarray((last - first >= _SUPPLIED_SPAN) | (in_last_week >= _SUPPLIED_DAYS))


def _whole_days(values: Float32s, needed: Bools) -> Float32s:
    """A day with short gaps is interpolated, and one with long gaps becomes NaN. Unneeded gaps become 0."""
    if not (missing := np.isnan(values)).any():
        return values
    empty = missing.all(axis=2) | ((missing & needed).sum(axis=2) > (1 - _LEAST_COVER) * needed.sum(axis=1))
    values[missing & ~needed] = 0
    values[empty] = np.nan
    times = np.arange(values.shape[2])
    for station, day in np.argwhere(missing.any(axis=2) & ~empty):
        present = ~np.isnan(values[station, day])
        values[station, day] = np.interp(times, times[present], values[station, day, present])
    return values


def _has(values: Float32s) -> Bools:
    """For each day, whether any station has it."""
    return np.asarray(~np.isnan(values[:, :, 0]).all(axis=0))
