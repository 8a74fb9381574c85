"""The kernel wavelet functional forecast: tomorrow is like the days that followed days like today.

The forecast is today's mean, plus the weighted mean of what followed past days less their own means.
Ours: the kernel also fades with age and with difference in temperature, and a regression on recent days
corrects for the ways in which today differs from its analogues.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Bools, Float32s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.experts.analogues import Real, kernel_weights, wavelet_distances
from loadkin.batch.forecasting.experts.ridge import Input, Ridge, typical_size
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import earlier, smoother

# Candidates for 1 / (2 h^2), in units of one over the typical squared distance.
_SHARPNESS = (0.5, 1.5, 4.0)
_FADING_DAYS = 300.0
_CELSIUS_BANDWIDTH = 5.0
_FEWEST_ANALOGUES = 3
# About this share of today's own shape ends up in the corrected forecast.
_PERSISTENCE = 0.4
_BASE_CELSIUS = 15.0
_CORRECTION = Ridge(caution=4, half_life=200, causal=False)
_DRAWS = 64
_NEVER = 1e6


@dataclass(frozen=True)
class Analogues:
    load: Float32s
    """The forecast of each recent day: series x days x times."""
    draws: Float32s
    """The bootstrap for the last day, as departures from its forecast: series x draws x times."""


def analogue_mean(weights: NDArray[Real], before: NDArray[Real], after: NDArray[Real]) -> NDArray[Real]:
    """The authors' forecast of the last days of `after`, given the days `before` and weights on them."""
    level = before.mean(axis=-1, keepdims=True)
    forecast: NDArray[Real] = level[..., -weights.shape[-2] :, :] + weights @ (after - level)
    return forecast


def kwf(history: History, days: int) -> Analogues:
    seen = history.last_seen(history.load)
    change = history.load - _PERSISTENCE * seen - (1 - _PERSISTENCE) * seen.mean(axis=2, keepdims=True)
    weights = _weights(history, seen, change, days)
    plain = analogue_mean(weights, seen, history.load)
    inputs = [Input(values) for values in _mismatches(history, seen, weights, plain)]
    errors, usable = history.load[:, -days:] - plain, history.usable[:, -days:]
    load = plain + _CORRECTION.predict(inputs, errors, usable.astype(np.float32), days)
    return Analogues(load, _bootstrap(change, weights[:, -1]))


def allowed_days(history: History, days: int) -> Bools:
    """Series x recent days x all days: the past days with the same calendar transition.

    A transition with too few days gives way to a coarser one, and in the end to all past days.
    """
    types, resting = history.calendar.types, history.calendar.resting
    before, rested = earlier(types, history.lead, axis=0), earlier(resting, history.lead, axis=0)
    rows = np.arange(history.days - days, history.days)[:, None]
    past = np.arange(history.days) <= rows - history.lead
    allowed = past & history.usable[:, None]
    allowed |= past & ~allowed.any(axis=2, keepdims=True)
    counted = history.usable.astype(np.float32)
    chosen = np.zeros((len(counted), days), np.intp)
    tiers = [past]
    for key in (
        resting,
        2 * resting + rested,
        2 * np.minimum(types, DayType.SUNDAY) + rested,
        6 * types + before,
    ):
        tiers.append(past & (key == key[rows]))
        chosen[counted @ tiers[-1].T.astype(np.float32) >= _FEWEST_ANALOGUES] = len(tiers) - 1
    result: Bools = allowed & np.stack(tiers)[chosen, np.arange(days)]
    return result


def _weights(history: History, seen: Float32s, change: Float32s, days: int) -> Float32s:
    """With the bandwidth that best foresaw each series' recent `change`: what its correction will not."""
    allowed = allowed_days(history, days)
    squares = np.square(wavelet_distances(seen, days))
    typical = typical_size(squares[:, -8:].reshape(len(seen), -1), allowed[:, -8:].reshape(len(seen), -1))
    squares /= np.maximum(typical, 1e-12)[:, None, None]
    ages = np.arange(history.days - days, history.days)[:, None] - np.arange(history.days)
    fading = ages / _FADING_DAYS
    if history.temperature:
        foreseen, observed = history.temperature.foreseen[-days:], history.temperature.observed
        fading += ((observed.mean(axis=1) - foreseen.mean(axis=1)[:, None]) / _CELSIUS_BANDWIDTH) ** 2 / 2
    fading = np.where(allowed, fading.astype(np.float32), np.float32(_NEVER))
    np.minimum(squares, _NEVER / 100, out=squares)

    best, least = np.empty_like(squares), np.full(len(seen), np.inf)
    for sharpness in _SHARPNESS:
        weights = kernel_weights(sharpness * squares + fading)
        errors = np.abs(change[:, -days:] - weights @ change).sum(axis=2)
        loss = (errors * history.usable[:, -days:]).sum(axis=1)
        best[loss < least] = weights[loss < least]
        least = np.minimum(loss, least)
    return best


def _mismatches(history: History, seen: Float32s, weights: Float32s, plain: Float32s) -> list[Float32s]:
    days = weights.shape[1]

    def beyond_analogues(values: Float32s) -> Float32s:
        return values[..., -days:, :] - weights @ values

    level = seen.mean(axis=2, keepdims=True)
    shape = beyond_analogues(seen - level)
    last_hour = history.last_hours(shape, 1)
    week = sum(earlier(level, back, axis=1) for back in range(7)) / np.float32(7)
    inputs = [
        shape,
        shape @ smoother(history.slots, hours=1.5),
        last_hour,
        last_hour * history.fading(hours=3),
        beyond_analogues(week - level),
        beyond_analogues(level) * plain,
        beyond_analogues(history.weeks_before(history.load - level)),
    ]
    if history.temperature:
        # Each coefficient is the load's change in percent for a degree.
        percent = np.abs(plain) / 100
        foreseen, observed = history.temperature.foreseen, history.temperature.observed
        mean = foreseen.mean(axis=1, keepdims=True)
        before = history.last_seen(observed).mean(axis=1, keepdims=True)
        for side in (np.minimum, np.maximum):
            inputs.append(percent * beyond_analogues(side(mean, _BASE_CELSIUS) - side(before, _BASE_CELSIUS)))
        inputs.append(percent * beyond_analogues(foreseen - mean))
    return inputs


def _bootstrap(change: Float32s, weights: Float32s) -> Float32s:
    """Past days resampled with the weights. Evenly spaced draws need no seed and add no noise."""
    marks = (np.arange(_DRAWS) + 0.5) / _DRAWS
    picks = (weights.cumsum(axis=1)[:, None] < marks[:, None]).sum(axis=2)
    draws = np.take_along_axis(change, picks[..., None], axis=1)
    centred: Float32s = draws - draws.mean(axis=1, keepdims=True)
    return centred
