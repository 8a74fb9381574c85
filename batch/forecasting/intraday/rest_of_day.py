"""Today's forecast, corrected by how the day has run so far."""

from dataclasses import replace

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.blocks import one_thread
from loadkin.batch.forecasting.combining.reconcile import coherent, exporting
from loadkin.batch.forecasting.intraday.conditioning import condition
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.forecasting.scenarios import Scenarios
from loadkin.batch.population.groups import Groups


def update(forecast: Forecast, measured: Float64s, groups: Groups) -> Forecast:
    """`forecast` starts at today's midnight, was made by then, and has its scenarios.

    `measured` is series x the slots from midnight to the new origin, NaN where it is unknown. The result
    covers the same slots as `forecast`, with the measured load in those that have passed.
    """
    assert forecast.scenarios is not None
    clock, elapsed = forecast.clock, measured.shape[1]
    today = clock.midnight(forecast.day + 1) - clock.midnight(forecast.day)
    seen = np.zeros(today, bool)
    seen[:elapsed] = np.isfinite(measured).all(axis=0)
    known, ahead = np.flatnonzero(seen), np.flatnonzero(~seen)
    result = replace(forecast, origin=forecast.slots.start + elapsed)
    if not len(known):
        return result

    load, offsets = forecast.load.copy(), forecast.quantiles - forecast.load
    past = forecast.scenarios
    past = Scenarios(past.hindcast.copy(), past.errors.copy(), past.scaled.copy())
    with one_thread():
        for series, (hindcast, errors, scaled) in enumerate(
            zip(past.hindcast, past.errors, past.scaled, strict=True)
        ):
            own, days = forecast.load[series, :today], scaled[np.isfinite(scaled[:, 0]), :today]
            found = condition(own, days, seen, measured[series, known] - own[known])
            load[series, ahead] += found.shift
            offsets[:, series, ahead] *= found.narrowing
            # Past days get the update too, so that their errors are those of an intraday forecast.
            shift = errors[:, known] @ found.gain
            hindcast[:, ahead] += shift
            errors[:, ahead] -= shift
            scaled[:, ahead] = (scaled[:, ahead] - scaled[:, known] @ found.gain) * found.inflation

    exports = exporting(forecast.load, forecast.quantiles) | (measured[:, known] < 0).any(axis=1)
    load[:, ahead] = coherent(load[:, ahead], (offsets[-1] - offsets[0])[:, ahead], exports, groups)
    load[:, known], offsets[..., known] = measured[:, known], 0
    return replace(
        result,
        load=load,
        quantiles=np.maximum(load + offsets, np.where(exports[:, None], -np.inf, np.minimum(load, 0))),
        scenarios=past,
    )
