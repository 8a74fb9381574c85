"""What a store knows of the days themselves: their calendar and their weather."""

from dataclasses import replace

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.calendar.days import Calendar
from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.temperature import NOTES, Source, Weather
from loadkin.meters.store import Store
from loadkin.meters.weather import WEATHER, read_weather
from loadkin.settings.forecasting import ForecastSettings


class Exogenous:
    def __init__(self, store: Store, settings: ForecastSettings, *, belated_weather: bool = False) -> None:
        self._store, self._settings, self._belated = store, settings, belated_weather
        self.schedule = Schedule(store.clock, settings)
        self._version = store.table(WEATHER).version()
        self._weather = self._read()
        self._calendar: Calendar | None = None

    def refresh(self) -> None:
        """Take in temperatures that were stored since."""
        if (version := self._store.table(WEATHER).version()) != self._version:
            self._version, self._weather = version, self._read()

    def lay_out(
        self, load: Float64s, first: int, day: int, ahead: int = 0, *, summed: bool = False
    ) -> History:
        history, source = self.history(load, first, day, ahead, summed=summed)
        return replace(history, notes=(NOTES[source],) if source in NOTES else ())

    def history(
        self, load: Float64s, first: int, day: int, ahead: int = 0, *, summed: bool = False
    ) -> tuple[History, Source]:
        """Lay `load` (series x slots from `first`) on the local clock, up to `ahead` days after `day`."""
        clock, stop_day = self._store.clock, day + ahead + 1
        first_day = clock.day_of(first + int(np.isnan(load[0]).argmin()))
        calendar = self._days(first_day, stop_day)
        columns = calendar.slots - first
        kwh = load.astype(np.float32).take(columns, axis=1, mode="clip")
        kwh[:, (columns < 0) | (columns >= load.shape[1])] = np.nan
        outlook = self._weather.outlook(calendar.micros, day, ahead)
        return History.of(kwh, calendar, outlook.temperature, summed=summed), outlook.source

    def _days(self, first: int, stop: int) -> Calendar:
        held = self._calendar
        if held is None or first < held.days[0] or stop > held.days[-1]:
            store = self._store
            held = self._calendar = Calendar.of(store.clock, first, stop + 64, store.holidays, self._settings)
        return held.between(first, stop)

    def _read(self) -> Weather:
        return Weather(
            read_weather(self._store), self._store.clock, self.schedule.issue, belated=self._belated
        )


Conditions = Exogenous
