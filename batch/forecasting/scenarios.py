"""How recent days turned out against their forecasts, whole, so that errors keep their dependence in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from loadkin.arrays import Float32s, Int32s

if TYPE_CHECKING:
    from loadkin.batch.forecasting.predict import Prediction

_FEWEST_DAYS = 5
# Until a series has that many past errors, this many are drawn to fit its bands.
_DRAWN_DAYS = 32
# The share of a drawn error's variance that is common to the whole day.
_DRAWN_DEPENDENCE = 0.4


@dataclass(frozen=True)
class Scenarios:
    """Each array is series x past days x slots of the forecast, in kWh. Errors are NaN on unknown days."""

    hindcast: Float32s
    errors: Float32s
    """The load less the hindcast."""
    scaled: Float32s
    """Those errors at the size that is expected on the forecast's own day."""

    @classmethod
    def of(cls, prediction: "Prediction", face: Int32s, levels: Sequence[float]) -> "Scenarios":
        """`face` is the time of day of each slot.

        With thousands of series these are a run's largest arrays, so they are taken over from `prediction`
        and not copied.
        """
        hindcast, errors, scaled = (
            _laid_out(past, face) for past in (prediction.hindcast, prediction.errors, prediction.scenarios)
        )
        if (few := np.isfinite(errors[..., 0]).sum(axis=1) < _FEWEST_DAYS).any():
            bands = prediction.quantiles[:, few][..., face]
            spread = (bands[levels.index(0.9)] - bands[levels.index(0.1)]) / 2 / NormalDist().inv_cdf(0.9)
            hindcast[few] = prediction.load[few][:, None, face]
            errors[few] = scaled[few] = spread[:, None] * _drawn(errors.shape[1], len(face))
        return cls(hindcast, errors, scaled)

    def __getitem__(self, index: Any) -> "Scenarios":
        return Scenarios(self.hindcast[index], self.errors[index], self.scaled[index])


def _laid_out(past: Float32s, face: Int32s) -> Float32s:
    """With the slots of a day on which the clocks change, and with room for the days that may be drawn."""
    if len(face) != past.shape[2]:
        past = past[..., face]
    if (lacking := _DRAWN_DAYS - past.shape[1]) > 0:
        past = np.pad(past, ((0, 0), (lacking, 0), (0, 0)), constant_values=np.nan)
    return past


def _drawn(days: int, slots: int) -> Float32s:
    """Standard normal errors, the same at every call."""
    own = np.random.default_rng(0).standard_normal((days, slots))
    common = np.array([NormalDist().inv_cdf((day + 0.5) / days) for day in range(days)])[:, None]
    errors = np.sqrt(_DRAWN_DEPENDENCE) * common + np.sqrt(1 - _DRAWN_DEPENDENCE) * (own - own.mean(axis=0))
    return np.asarray(errors, np.float32)
