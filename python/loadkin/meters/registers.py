"""Energy from cumulative registers. Files and live feeds both store raw totals, and reads come here."""

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.meters.clock import Clock


def energy_between(registers: Float64s, wraps_at: Float64s, clock: Clock) -> Float32s:
    """Meters x T kWh, from meters x (T + 1) totals at the intervals' edges. NaN is unknown."""
    steps = np.diff(registers, axis=1)
    return np.where(steps < 0, steps + wraps_at[:, None], steps).astype(np.float32)
