"""The experts' work on one block of series. Blocks share nothing, so they can run anywhere."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from loadkin.arrays import Float32s, Int64s
from loadkin.batch.forecasting.combining.blend import blend
from loadkin.batch.forecasting.combining.quantiles import expected_spread
from loadkin.batch.forecasting.effects.causes import known_causes
from loadkin.batch.forecasting.effects.generation import SOLAR, TURBINES
from loadkin.batch.forecasting.effects.response import Response
from loadkin.batch.forecasting.experts.gaussian_process import GaussianProcess
from loadkin.batch.forecasting.experts.interface import Expert, consult
from loadkin.batch.forecasting.experts.kwf import Kwf, bootstrap
from loadkin.batch.forecasting.experts.regression import Regression
from loadkin.batch.forecasting.experts.simple import Simple
from loadkin.batch.forecasting.history import History
from loadkin.settings.forecasting import Model

# A forecast may go beyond the lowest or highest load so far, as in a first cold snap, but only by this share
# of the largest load.
_BEYOND = np.float32(0.9)

_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """The matrices are small: more threads would only spin, and round differently on each machine."""
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit


@dataclass(frozen=True)
class Block:
    history: History
    model: Model
    days: int
    """How many days are hindcast. The last of them is the target day."""
    process: GaussianProcess | None
    """For the model `auto`. It is shared, as making one costs more than using it."""
    experts: Sequence[Expert] = ()
    explain: bool = False


@dataclass(frozen=True)
class BlockForecast:
    """In units of each series' scale."""

    series: Int64s
    thorough: bool
    hindcast: Float32s
    """Series x days x times of day."""
    spread: Float32s
    """The same shape: the errors' expected size, up to a factor for each series and time of day."""
    solar: Float32s
    wind: Float32s
    """Series x times, on the target day."""
    explained: Float32s
    causes: Float32s | None
    draws: Float32s | None
    """KWF's bootstrap, for the model `kwf`."""


def work_on(block: Block) -> BlockForecast:
    with one_thread():
        return _work_on(block)


def _work_on(block: Block) -> BlockForecast:
    history, days, response, draws = block.history, block.days, None, None
    solar = wind = np.zeros((len(history.load), days, history.slots), np.float32)
    if block.model == "simple":
        hindcasts = {Simple.name: Simple().hindcast(history, days)}
    else:
        response = Response.of(history, days)
        history, (base, effect) = response.history, response.base()
        own: list[Expert] = [Kwf()]
        if block.process:
            own = [block.process, Kwf(), Regression()] if history.thorough else [block.process]
        else:
            draws = bootstrap(base, days)
        hindcasts = {expert.name: expert.hindcast(base, days) + effect for expert in own}
        # A user's expert is given the load as it was measured, and is kept apart from ours of the same name.
        hindcasts |= {
            f"user's {place}": consult(each, history, days) for place, each in enumerate(block.experts)
        }
        solar, wind = (response.generation(cause)[:, -days:] for cause in (SOLAR, TURBINES))
    hindcast = _bounded(history, blend(history, hindcasts))
    own_hindcasts = list(hindcasts.values())[: len(hindcasts) - len(block.experts) or None]
    return BlockForecast(
        series=history.series,
        thorough=history.thorough,
        hindcast=hindcast,
        spread=expected_spread(history, hindcast, own_hindcasts, solar, wind),
        solar=solar[:, -1].copy(),
        wind=wind[:, -1].copy(),
        explained=response.explained if response else np.zeros(len(hindcast), np.float32),
        causes=known_causes(history, response) if block.explain else None,
        draws=draws,
    )


def _bounded(history: History, hindcast: Float32s) -> Float32s:
    low, high = history.load.min(axis=(1, 2), keepdims=True), history.load.max(axis=(1, 2), keepdims=True)
    margin = _BEYOND * np.maximum(-low, high)
    return np.clip(hindcast, low - margin, high + margin)
