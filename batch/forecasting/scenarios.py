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
    def of(
        cls, predictions: Sequence["Prediction"], faces: Sequence[Int32s], levels: Sequence[float]
    ) -> "Scenarios":
        """From each day's prediction, and the time of day of each of its slots."""
        count = max(_DRAWN_DAYS, *(each.errors.shape[1] for each in predictions))
        slots = sum(len(face) for face in faces)
        arrays = np.full((3, len(predictions[0].load), count, slots), np.nan, np.float32)
        first = 0
        for prediction, face in zip(predictions, faces, strict=True):
            day = arrays[..., first : first + len(face)]
            first += len(face)
            for target, name in zip(day, ("hindcast", "errors", "scenarios"), strict=True):
                values = getattr(prediction, name)
                target[:, count - values.shape[1] :] = values[..., face]
            if (few := np.isfinite(day[1, :, :, 0]).sum(axis=1) < _FEWEST_DAYS).any():
                bands = prediction.quantiles[:, few][..., face]
                spread = (bands[levels.index(0.9)] - bands[levels.index(0.1)]) / 2 / NormalDist().inv_cdf(0.9)
                day[0, few] = prediction.load[few][:, None, face]
                day[1:, few] = spread[:, None] * _drawn(count, len(face))
        return cls(*arrays)

    def __getitem__(self, index: Any) -> "Scenarios":
        return Scenarios(self.hindcast[index], self.errors[index], self.scaled[index])


def _drawn(days: int, slots: int) -> Float32s:
    """Standard normal errors, the same at every call."""
    own = np.random.default_rng(0).standard_normal((days, slots))
    common = np.array([NormalDist().inv_cdf((day + 0.5) / days) for day in range(days)])[:, None]
    errors = np.sqrt(_DRAWN_DEPENDENCE) * common + np.sqrt(1 - _DRAWN_DEPENDENCE) * (own - own.mean(axis=0))
    return np.asarray(errors, np.float32)
