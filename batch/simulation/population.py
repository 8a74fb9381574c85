"""A simulated population, drawn on demand for any meters and days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from loadkin import _core
from loadkin.arrays import Int64s
from loadkin.batch.calendar.days_off import days_off
from loadkin.batch.calendar.place import place_of
from loadkin.batch.simulation.archetypes import ARCHETYPES
from loadkin.batch.simulation.climate import Climate
from loadkin.batch.simulation.equipment import Equipment
from loadkin.batch.simulation.households import Households
from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, day_date, day_number, parse_minutes
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.regions import check_region
from loadkin.settings.checks import check_range
from loadkin.settings.simulation import SimulationSettings

ID_PATTERN = re.compile(r"SIM\d{8}")
MOST_METERS = 100_000_000
MOST_DAYS = 7_320

_BLOCK_READINGS = 4 << 20
_BLOCK_METERS = 8_192
# As a share of the wind at 100 m, by the one-seventh power law.
_WIND_AT_10_M = 0.72


@dataclass(frozen=True)
class Population:
    """Homes numbered from 0. A home's readings depend on neither the size of the population nor what
    else is drawn with them, and go on past `days`, within which every late joiner arrives.

    Days are local day numbers, as in `Clock`.
    """

    meters: int
    days: int
    seed: int = 0
    settings: SimulationSettings = field(default_factory=SimulationSettings)

    def __post_init__(self) -> None:
        check_range("--meters", self.meters, 1, MOST_METERS)
        check_range("--days", self.days, 1, MOST_DAYS)
        check_range("--seed", self.seed, 0, 2**64 - 1)
        _ = self.clock, self.holidays

    @cached_property
    def clock(self) -> Clock:
        return Clock(
            self.settings.timezone or "Europe/London", parse_minutes(self.settings.interval or "30min")
        )

    @cached_property
    def holidays(self) -> str | None:
        return check_region(self.settings.holidays) if self.settings.holidays else None

    @property
    def first_day(self) -> int:
        return day_number(self.settings.start)

    @property
    def stop_day(self) -> int:
        return self.first_day + self.days

    def ids(self, numbers: range | Int64s | None = None) -> list[str]:
        return [f"SIM{number:08}" for number in self._numbers(numbers).tolist()]

    def panels(
        self, first_day: int | None = None, stop_day: int | None = None, numbers: range | Int64s | None = None
    ) -> Iterator[Panel]:
        """Blocks of bounded size, by default of all homes and days. A silent meter has a row of NaN."""
        (first_day, stop_day), clock = self._days(first_day, stop_day), self.clock
        dates = range(first_day, stop_day)
        midnights = clock.midnights(range(first_day, stop_day))
        first, stop = int(midnights[0]), int(midnights[-1])
        days = np.stack([np.array(dates), days_off(dates, self.holidays), np.diff(midnights)], axis=1)
        equipment = Equipment(clock, dates, self._climate)
        weather = self._climate.effects(equipment.times)
        times = clock.time_of_day(first, stop)
        chosen, size = self._numbers(numbers), min(_BLOCK_READINGS // (stop - first) + 1, _BLOCK_METERS)
        for at in range(0, len(chosen), size):
            homes = Households(self.seed, chosen[at : at + size], self.settings)
            traits = homes.traits(range(self.first_day, self.stop_day))
            kwh = _core.draw_readings(
                homes.seeds, homes.routines(clock.slots_per_day), traits, days, times, weather
            )
            equipment.add_to(kwh, homes)
            yield Panel(self.ids(homes.numbers), first, kwh)

    def readings(self) -> pl.DataFrame:
        """`meter_id`, `timestamp` and `kwh`, all in memory."""
        return pl.concat(long_frame(panel, self.clock) for panel in self.panels())

    def labels(self) -> pl.DataFrame:
        """`meter_id` and the `archetype` that was planted."""
        names = pl.Series([kind.name for kind in ARCHETYPES])
        planted = Households(self.seed, self._numbers(None), self.settings).archetypes
        return pl.DataFrame({"meter_id": self.ids(), "archetype": names.gather(planted)})

    def temperatures(self, first_day: int | None = None, stop_day: int | None = None) -> pl.DataFrame:
        """`timestamp` and `celsius` of `weather`."""
        return self.weather(first_day, stop_day).select("timestamp", "celsius")

    def weather(self, first_day: int | None = None, stop_day: int | None = None) -> pl.DataFrame:
        """`timestamp`, `celsius`, `ghi`, `cloud`, `wind_ms` and `wind_100m_ms` at each hour's instant,
        from the first midnight to the last.
        """
        first, stop = (self.clock.micros(self.clock.midnight(day)) for day in self._days(first_day, stop_day))
        hours = np.arange(first // 3_600_000_000, -(-stop // 3_600_000_000) + 1)
        climate, times = self._climate, hours / 24
        variables = {
            "celsius": climate.celsius(times),
            "ghi": climate.ghi(times),
            "cloud": 100 * climate.cloud(times),
            "wind_ms": _WIND_AT_10_M * climate.wind(times),
            "wind_100m_ms": climate.wind(times),
        }
        return pl.DataFrame(
            {"timestamp": pl.Series(hours * 3_600_000_000).cast(pl.Datetime("us", "UTC"))}
            | {name: values.round(1).astype(np.float32) for name, values in variables.items()}
        )

    @cached_property
    def _climate(self) -> Climate:
        place, latitude = place_of(self.clock), self.settings.latitude
        return Climate(place.latitude if latitude is None else latitude, place.longitude, self.seed)

    def _days(self, first_day: int | None, stop_day: int | None) -> tuple[int, int]:
        first = self.first_day if first_day is None else first_day
        stop = self.stop_day if stop_day is None else stop_day
        if first >= stop:
            raise SettingError(f"There is no day from {day_date(first)} to before {day_date(stop)}.")
        return first, stop

    def _numbers(self, numbers: range | Int64s | None) -> Int64s:
        numbers = range(self.meters) if numbers is None else numbers
        return np.arange(numbers.start, numbers.stop, numbers.step) if isinstance(numbers, range) else numbers
