"""What sets one home apart from another, as a function of the seed and the home's number alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s, Float64s, Int64s
from loadkin.batch.simulation.archetypes import ARCHETYPES, shares_of
from loadkin.settings.simulation import SimulationSettings

_MEDIAN_KW = 0.355
_JOINING_SHARE = 0.03
_MEAN_STAY_DAYS = 365 / 0.08
# The mean time that an appliance runs in the kernel.
_APPLIANCE_HOURS = 0.307


@dataclass(frozen=True)
class Households:
    seed: int
    numbers: Int64s
    settings: SimulationSettings

    @cached_property
    def seeds(self) -> Int64s:
        base = _scramble(np.array([self.seed], np.uint64))
        return _scramble(base + self.numbers.astype(np.uint64)).view(np.int64)

    @cached_property
    def archetypes(self) -> Int64s:
        """Each home's place in `ARCHETYPES`."""
        bounds = np.cumsum(shares_of(self.settings)[:-1])
        return np.searchsorted(bounds, self.uniform("archetype"))

    def routines(self, slots_per_day: int) -> Float32s:
        """Homes x (working day, then day off) x times of day: activity, with a mean of 1."""
        peaks = np.array([[kind.working_day, kind.day_off] for kind in ARCHETYPES], np.float32)[
            self.archetypes
        ]
        hours = (np.arange(slots_per_day, dtype=np.float32) + 0.5) * (24 / slots_per_day)
        activity = np.full((len(self.numbers), 2, slots_per_day), 0.02, np.float32)
        for peak in range(peaks.shape[2]):
            hour, width, height = peaks[:, :, peak].T
            hour = hour + 0.28 * self.normal("habit") + 0.2 * self.normal(f"hour {peak}")
            width = width * np.exp(0.1 * self.normal(f"width {peak}"))
            height = height * np.exp(0.14 * self.normal(f"height {peak}"))
            activity += _peak(hours, hour.T, width.T, height.T)
        # Something done at the same time each day, such as by a timer.
        hour, height = 6 + 18 * self.uniform("timer hour"), 0.35 * self.uniform("timer height") ** 2
        activity += _peak(hours, hour[:, None], np.array([[0.5]]), height[:, None])
        activity /= activity.mean(axis=(1, 2), keepdims=True)
        return activity.reshape(len(activity), 2 * slots_per_day)

    def traits(self, days: range) -> Float32s:
        """Homes x the fields of the kernel's `Traits`, in their order. Meters join within `days`."""
        size, base_share, appliance_share, heating, solar = np.array(
            [(k.size, k.base_share, k.appliance_share, k.heating, k.solar) for k in ARCHETYPES]
        )[self.archetypes].T
        gaps = self.settings.gaps
        kw = _MEDIAN_KW * size * np.exp(0.63 * self.normal("size"))
        base = kw * base_share * np.exp(0.14 * self.normal("base"))
        appliances = kw * appliance_share * np.exp(0.3 * self.normal("appliances"))
        appliance_kw = 1.15 * (kw / _MEDIAN_KW) ** 0.5 * np.exp(0.25 * self.normal("appliance"))
        # Most meters hardly ever fail, and a few often do.
        failing = gaps * self.uniform("failing") ** 12
        late = gaps & (self.uniform("joins") < _JOINING_SHARE)
        first_day = days.start + np.floor(late * self.uniform("first day") * len(days))
        stay = np.ceil(-_MEAN_STAY_DAYS * np.log(self.uniform("stay"))) if gaps else np.inf
        columns = (
            base,
            kw * (1 - base_share - appliance_share),
            0.55 * np.exp(0.2 * self.normal("roughness")),
            appliances / (appliance_kw * _APPLIANCE_HOURS),
            appliance_kw,
            kw * heating * np.exp(np.where(heating > 0.02, 0.3, 1.2) * self.normal("heating")),
            kw * 0.12 * self.uniform("cooling") ** 2,
            kw * solar * np.exp(0.15 * self.normal("solar")),
            0.3 * self.uniform("absence") ** 1.5,
            0.002 * gaps + 0.1 * failing,
            0.004 * gaps + 0.1 * failing,
            first_day,
            first_day + stay,
        )
        return np.stack(columns, axis=1).astype(np.float32)

    def uniform(self, trait: str) -> Float64s:
        """Strictly between 0 and 1, and independent of every other trait."""
        return _unit(self._bits(trait))

    def draws(self, trait: str, times: Int64s) -> Float64s:
        """Homes x `times`, which are day or slot numbers: a new `uniform` value for each."""
        return _unit(_scramble(self._bits(trait)[:, None] + times.astype(np.uint64)))

    def _bits(self, trait: str) -> NDArray[np.uint64]:
        salt = _scramble(np.array([int.from_bytes(trait.encode()) % (2**61 - 1)], np.uint64))
        return _scramble(self.seeds.view(np.uint64) ^ salt)

    def normal(self, trait: str) -> Float64s:
        """Tukey's lambda approximation, whose tails end short of 5."""
        share = self.uniform(trait)
        return np.asarray(4.91 * (share**0.14 - (1 - share) ** 0.14))


def _peak(hours: Float32s, *shape: Float64s) -> Float32s:
    """A bell curve around the clock for each hour, width and height, along a new last axis."""
    hour, width, height = (part[..., None].astype(np.float32) for part in shape)
    apart = np.abs(hours - hour)
    return np.asarray(height * np.exp(-0.5 * np.square(np.minimum(apart, 24 - apart) / width)))


def _unit(bits: NDArray[np.uint64]) -> Float64s:
    return ((bits >> 12) + 0.5) / 2**52


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output for each state."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31), np.uint64)
