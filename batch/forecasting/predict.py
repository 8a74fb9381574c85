"""One day's forecast of every series, from arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loadkin.arrays import Float32s, Float64s, Int64s
from loadkin.batch.forecasting.blocks import Block, BlockForecast, one_thread, work_on
from loadkin.batch.forecasting.combining.blend import with_groups
from loadkin.batch.forecasting.combining.quantiles import error_quantiles, with_bootstrap
from loadkin.batch.forecasting.effects.causes import CAUSES, completed
from loadkin.batch.forecasting.effects.response import Response
from loadkin.batch.forecasting.experts.gaussian_process import GaussianProcess
from loadkin.batch.forecasting.experts.interface import Expert, check_expert
from loadkin.batch.forecasting.history import History
from loadkin.batch.population.executor import Executor, executor
from loadkin.settings.forecasting import Model

HINDCAST_DAYS = 64
"""Recent days that are forecast again, to weigh the experts and to size the intervals."""
FEWEST_DAYS = 8
"""With fewer days to learn from, the forecast is the simple one."""
# Groups are noisy, and gain little from more than one expert. Those beyond the largest learn from fewer days.
_LARGEST, _QUICK_DAYS = 63, 126
# A large series is forecast as thoroughly as the total if the weather explains this share of its anomalies.
_WEATHER_DRIVEN = 0.5
# Series in a block, which bounds the experts' memory.
_BLOCK, _THOROUGH_BLOCK, _QUICK_BLOCK = 32, 4, 64


@dataclass(frozen=True)
class Prediction:
    """In kWh, by time of day."""

    model: Model
    load: Float64s
    """Series x times."""
    quantiles: Float64s
    """Levels x series x times."""
    unclustered: Float64s
    """The total as it would be with no groups."""
    last_week: Float64s
    """Series x times: the last day known that fell on the same day of the week, or NaN."""
    hindcast: Float32s
    """Series x past days x times: what would have been forecast for the days before the target day."""
    errors: Float32s
    """The load less the hindcast. NaN on days that were not measured, or are not yet known."""
    scenarios: Float32s
    """Those errors rescaled to the spread that is expected of the target day."""
    solar: Float64s
    wind: Float64s
    """Series x times: the estimated generation, 0 where none was found and NaN without that weather."""
    causes: Float64s | None
    """`CAUSES` x series x times, which sum to `load`."""


def predict(
    history: History,
    model: Model,
    levels: Sequence[float],
    experts: Sequence[Expert] = (),
    explain: bool = False,
    run: Executor | None = None,
) -> Prediction:
    """`levels` rise, and include 0.1 and 0.9. The user's `experts` join the blend, unless it is `simple`."""
    if history.usable[0].sum() < FEWEST_DAYS:
        model = "simple"
    days, count = min(HINDCAST_DAYS, max(history.days - history.lead, 1)), len(history.load)
    with one_thread():
        process = GaussianProcess(history, days) if model == "auto" else None
        pattern = Block(history, model, days, process, experts=experts, explain=explain)
        if experts and model != "simple":
            total = Response.of(history.take(slice(1)), days).history
            for expert in experts:
                check_expert(expert, total, days)
        hindcast, spread = np.empty((2, count, days, history.slots), np.float32)
        generation = np.empty((2, count, history.slots))
        causes = np.empty((len(CAUSES), count, history.slots))
        draws, thorough = {}, np.zeros(count, bool)
        for done in _block_forecasts(pattern, run or executor(None)):
            rows = done.series
            hindcast[rows], spread[rows] = done.hindcast, done.spread
            thorough[rows] = done.thorough
            generation[:, rows] = done.solar, done.wind
            if done.causes is not None:
                causes[:, rows] = done.causes
            if done.draws is not None:
                draws[tuple(rows)] = done.draws
        alone = hindcast[0, -1].copy()
        summed = history.summed and count > 1
        if summed:
            hindcast = with_groups(history, hindcast, thorough)
        bands, scenarios = error_quantiles(history, hindcast, spread, levels)
        for series, own in draws.items():
            bands[:, series] = with_bootstrap(bands[:, series], own, levels)

    scale = history.scale[:, None]
    # Load that has never been negative is not forecast to be, and nor is pure generation to be positive.
    floor = np.where(history.exports, -np.inf, 0)[:, None]
    ceiling = np.where(history.exports & (history.load.max(axis=(1, 2)) <= 0), 0, np.inf)[:, None]
    load, generation = np.clip(hindcast[:, -1] * scale, floor, ceiling), generation * scale
    if summed:
        load[0] = load[1:].sum(axis=0)
        generation[:, 0] = generation[:, 1:].sum(axis=1)
    for row, variables in zip(generation, ({"ghi", "cloud"}, {"wind_ms", "wind_100m_ms"}), strict=True):
        if model == "simple" or variables.isdisjoint(history.stations):
            row[:] = np.nan
    units = history.scale.astype(np.float32)[:, None, None]
    measured = np.where(history.usable[:, -days:-1, None], units, np.float32(np.nan))
    # In place, since with thousands of series these are the largest arrays of a run.
    errors = np.subtract(history.load[:, -days:], hindcast, out=spread)[:, :-1]
    errors *= measured
    scenarios[:, :-1] *= measured
    hindcast *= units
    return Prediction(
        model=model,
        load=load,
        quantiles=np.clip(load + bands * scale, floor, ceiling),
        unclustered=np.clip(alone * scale[0], floor[0], ceiling[0]),
        last_week=_last_week(history) * scale,
        hindcast=hindcast[:, :-1],
        errors=errors,
        scenarios=scenarios[:, :-1],
        solar=generation[0],
        wind=generation[1],
        causes=completed(causes * scale, load, summed=summed) if explain else None,
    )


def quick_hindcast(history: History, days: int) -> Float32s:
    """The last `days` as the best single expert would have forecast them, in units of `history.scale`."""
    with one_thread():
        pattern = Block(history, "auto", days, GaussianProcess(history, days))
    blocks = _blocks(pattern, np.arange(len(history.load)), _BLOCK, thorough=False)
    return np.concatenate([work_on(block).hindcast for block in blocks])


def _block_forecasts(pattern: Block, run: Executor) -> Iterator[BlockForecast]:
    """Every series' forecast. A series that the weather drives comes twice, and the second is the better."""
    history = pattern.history
    by_size = 1 + np.argsort(-history.scale[1:], kind="stable")
    driven = [0]
    for done in run(work_on, _blocks(pattern, by_size[:_LARGEST], _BLOCK, thorough=False)):
        driven += done.series[done.explained > _WEATHER_DRIVEN].tolist()
        yield done
    yield from run(work_on, _blocks(pattern, np.array(driven), _THOROUGH_BLOCK, thorough=True))
    if len(by_size) > _LARGEST:
        recent = history.take(slice(None), _QUICK_DAYS)
        process = pattern.process and GaussianProcess(recent, pattern.days)
        quick = replace(pattern, history=recent, process=process)
        yield from run(work_on, _blocks(quick, by_size[_LARGEST:], _QUICK_BLOCK, thorough=False))


def _blocks(pattern: Block, series: Int64s, size: int, *, thorough: bool) -> Iterator[Block]:
    for first in range(0, len(series), size):
        rows = series[first : first + size]
        yield replace(pattern, history=replace(pattern.history.take(rows), thorough=thorough))


def _last_week(history: History) -> Float32s:
    day = history.days - 1 - 7 * -(-history.lead // 7)
    known = history.known[:, max(day, 0), None] & (day >= 0)
    return np.where(known, history.load[:, max(day, 0)], np.float32(np.nan))
