"""What a store knows of the days themselves: their calendar, their weather and the other inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.calendar.days import Calendar
from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.as_known import Occasion, input_as_known, weather_as_known
from loadkin.batch.forecasting.inputs.notes import NO_WEATHER, notes_on
from loadkin.batch.forecasting.inputs.records import Record
from loadkin.batch.forecasting.inputs.stations import Stations
from loadkin.batch.forecasting.inputs.variables import WEATHER_VARIABLES, other_input
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.weather import INPUTS, WEATHER
from loadkin.meters.weather import read_inputs, read_weather
from loadkin.settings.forecasting import ForecastSettings

# A backtest moves on a day at a time, so the calendar is made this far ahead.
_SPARE_DAYS = 64


@dataclass(frozen=True)
class Records:
    weather: dict[str, dict[str, Record]]
    """By variable, then by station."""
    inputs: dict[str, Record]

    @classmethod
    def of(cls, weather: pl.DataFrame, inputs: pl.DataFrame) -> "Records":
        """From the rows of `read_weather` and `read_inputs`."""
        found = {}
        for name in WEATHER_VARIABLES:
            time = pl.col("timestamp")
            if name == "ghi":
                time += pl.duration(minutes=pl.col("ghi_offset_minutes").fill_null(0))
            rows = weather.select("station", time, "issued_at", value=name).filter(
                pl.col("value").is_finite()
            )
            if name == "ghi":
                rows = rows.sort("station", "timestamp", "issued_at", nulls_last=True)
            if len(rows):
                found[name] = _records(rows, "station")
        return cls(found, _records(inputs.filter(pl.col("value").is_finite()), "name"))


class Exogenous:
    def __init__(self, store: Store, settings: ForecastSettings, *, belated_weather: bool = False) -> None:
        """With `belated_weather`, rows that came after the issue time are used if none came before it."""
        self._store, self._settings, self._belated = store, settings, belated_weather
        self.schedule = Schedule(store.clock, settings)
        self._issue = cache(self.schedule.issue)
        self._versions, self._records = self._stored_versions(), self._read()
        self._calendar: Calendar | None = None

    def refresh(self) -> None:
        """Take in the weather and inputs that were stored since."""
        if (versions := self._stored_versions()) != self._versions:
            self._versions, self._records = versions, self._read()

    def lay_out(
        self,
        load: Float64s,
        first: int,
        day: int,
        ahead: int = 0,
        *,
        summed: bool = False,
        stations: Sequence[Mapping[str, float]] | None = None,
    ) -> History:
        """Lay `load` (series x slots from `first`) on the local clock, up to `ahead` days after `day`.

        `summed` says that series 0 is the sum of the others. `stations` gives each series' weight on the
        stations that the register names for its meters.
        """
        first_day = self._store.clock.day_of(first + int(np.isnan(load[0]).argmin()))
        calendar = self._days(first_day, day + ahead + 1)
        columns = calendar.slots - first
        kwh = np.empty((len(load), *columns.shape), np.float32)
        for row, series in zip(kwh, load, strict=True):
            row[:] = series.take(columns, mode="clip")
        kwh[:, (columns < 0) | (columns >= load.shape[1])] = np.nan
        deadlines = np.array([self._issue(each - ahead) for each in calendar.days.tolist()])
        occasion = Occasion(calendar, deadlines, self._belated)
        return self._with_inputs(History.of(kwh, calendar, summed=summed), occasion, stations or ())

    def _with_inputs(
        self, history: History, occasion: Occasion, given: Sequence[Mapping[str, float]]
    ) -> History:
        records = self._records
        weather = {
            name: weather_as_known(name, [*at.values()], occasion) for name, at in records.weather.items()
        }
        inputs = {name: input_as_known(name, record, occasion) for name, record in records.inputs.items()}
        notes = notes_on(
            {WEATHER_VARIABLES[name].label: known for name, known in weather.items()}
            | {other_input(name).label: known for name, known in inputs.items()}
        )
        if "celsius" not in weather:
            notes += (NO_WEATHER,)
        if unknown := sorted(set().union(*given).difference(*records.weather.values())):
            others = f" or for {len(unknown) - 1} more" if unknown[1:] else ""
            notes += (f"No weather is stored for the registered station {unknown[0]!r}{others}.",)
        comparable = [known.comparable for known in weather.values() if known.comparable is not None]
        return replace(
            history,
            stations={
                name: Stations.of(list(records.weather[name]), known.outlook, given)
                for name, known in weather.items()
                if known.outlook
            },
            inputs={name: known.outlook for name, known in inputs.items() if known.outlook},
            comparable=np.all([history.comparable, *comparable], axis=0),
            notes=notes,
        )

    def _days(self, first: int, stop: int) -> Calendar:
        held, store = self._calendar, self._store
        if held is None or first < held.days[0] or stop > held.days[-1]:
            held = Calendar.of(store.clock, first, stop + _SPARE_DAYS, store.holidays, self._settings)
            self._calendar = held
        return held.between(first, stop)

    def _stored_versions(self) -> list[object]:
        return [self._store.table(table).version() for table in (WEATHER, INPUTS)]

    def _read(self) -> Records:
        return Records.of(read_weather(self._store), read_inputs(self._store))


def _records(rows: pl.DataFrame, key: str) -> dict[str, Record]:
    return {str(name): Record.of(own) for (name,), own in rows.partition_by(key, as_dict=True).items()}
