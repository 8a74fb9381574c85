"""Large loads and generators that some homes have besides their routine, each in kW as homes x slots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadkin.arrays import Float32s, Float64s, Int64s
from loadkin.batch.simulation.archetypes import ARCHETYPES
from loadkin.batch.simulation.climate import Climate
from loadkin.batch.simulation.households import Households
from loadkin.meters.clock import Clock

_CHARGER_KW = 7.0
_HEAT_PUMP_BELOW, _AIR_CONDITIONING_ABOVE = 15.5, 22.0
_CUT_IN_MS, _RATED_MS, _CUT_OUT_MS = 3.0, 12.0, 25.0


@dataclass(frozen=True)
class Equipment:
    clock: Clock
    days: range
    climate: Climate

    @cached_property
    def slots(self) -> Int64s:
        return np.arange(self.clock.midnight(self.days.start), self.clock.midnight(self.days.stop))

    @cached_property
    def times(self) -> Float64s:
        """The middle of each slot, in days since 1970."""
        return (self.clock.micros(self.slots) / 1e6 + self.clock.step / 2) / 86_400

    def add_to(self, kwh: Float32s, homes: Households) -> None:
        """Add in place, in whole Wh. Gaps stay gaps."""
        owned = np.array([kind.equipment for kind in ARCHETYPES])[homes.archetypes]
        for owners, power in (
            (owned == "car", self._car),
            (owned == "heat pump", self._heat_pump),
            (owned == "wind turbine", self._wind_turbine),
            (homes.uniform("air conditioning") < homes.settings.air_conditioning, self._air_conditioning),
        ):
            if owners.any():
                kw = power(Households(homes.seed, homes.numbers[owners], homes.settings))
                kwh[owners] = (kwh[owners] + kw * self.clock.minutes / 60).round(3)

    def _car(self, homes: Households) -> Float64s:
        """It charges on two to four nights a week, from around midnight, for one to five hours."""
        # A night belongs to the day on which it ends, and its hours are counted from that day's midnight.
        lengths = np.diff(self.clock.midnights(self.days))
        evening = self._hours >= 12
        night = np.repeat(np.arange(len(self.days)), lengths) + evening
        hour, step = self._hours - 24 * evening, self.clock.minutes / 60
        nights = np.arange(self.days.start, self.days.stop + 1)
        plugged = homes.draws("plugged in", nights) < 0.28 + 0.28 * homes.uniform("mileage")[:, None]
        start = (
            -1.5 + 3 * homes.uniform("charging hour")[:, None] + homes.draws("charging start", nights) - 0.5
        )
        stop = start + plugged * (1 + 4 * homes.draws("charging hours", nights))
        charging = np.minimum(stop[:, night], hour + step) - np.maximum(start[:, night], hour)
        return np.asarray(_CHARGER_KW * np.maximum(charging, 0) / step)

    def _heat_pump(self, homes: Households) -> Float64s:
        """It makes up the heat lost, less efficiently in the cold, and heats water early each morning."""
        loss = 0.22 * np.exp(0.25 * homes.normal("heat loss"))[:, None]
        cold = np.maximum(_HEAT_PUMP_BELOW - self._felt, 0) * (1 + 0.012 * self._wind)
        performance = np.clip(2.7 + 0.07 * self.climate.celsius(self.times), 1.4, 4.5)
        setback = np.where((self._hours < 5) | (self._hours >= 22), 0.7, 1.1)
        water = np.abs(self._hours - 4.5 - 1.5 * homes.uniform("hot water")[:, None]) < 0.75
        return np.asarray((loss * cold * setback + 3 * water) / performance * self._cycling(homes))

    def _air_conditioning(self, homes: Households) -> Float64s:
        """It runs hardest on hot afternoons, up to its rated power."""
        size = np.exp(0.3 * homes.normal("cooling load"))[:, None]
        heat = np.maximum((self._felt + self.climate.celsius(self.times)) / 2 - _AIR_CONDITIONING_ABOVE, 0)
        at_home = 1 + 0.35 * np.cos(2 * np.pi * (self._hours - 18) / 24)
        return np.asarray(size * np.minimum(0.2 * heat * at_home * self._cycling(homes), 3.5))

    def _wind_turbine(self, homes: Households) -> Float64s:
        """Power rises with the cube of the speed up to the rated one, and stops in a storm."""
        speed = self._wind * np.exp(0.08 * homes.normal("exposure"))[:, None]
        speed *= 0.9 + 0.2 * homes.draws("gust", self.slots)
        output = np.clip((speed**3 - _CUT_IN_MS**3) / (_RATED_MS**3 - _CUT_IN_MS**3), 0, 1)
        rated = 5 * np.exp(0.3 * homes.normal("turbine"))[:, None]
        return np.asarray(-rated * output * (speed < _CUT_OUT_MS))

    def _cycling(self, homes: Households) -> Float64s:
        return 0.6 + 0.8 * homes.draws("cycling", self.slots)

    @cached_property
    def _hours(self) -> Float64s:
        """The local time at each slot's start."""
        faces = self.clock.time_of_day(int(self.slots[0]), int(self.slots[-1]) + 1)
        return np.asarray(faces * (self.clock.minutes / 60), np.float64)

    @cached_property
    def _felt(self) -> Float64s:
        return self.climate.felt(self.times)

    @cached_property
    def _wind(self) -> Float64s:
        return self.climate.wind(self.times)
