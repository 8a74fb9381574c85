"""Bayesian ridge regression on days, which also says how it would have done on days that it had not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.lags import hours_of, smoother
from loadkin.batch.forecasting.priors import Prior, Priors

# A hindcast refits the coefficients once in this many days.
_WEEK = 7
# Series are fitted a few at a time, so that their columns stay in the processor's cache.
_VALUES_AT_ONCE = 400_000
# A time of day's noise is smoothed over these hours, and raised by this share of the day's mean noise.
_NOISE_HOURS, _LEAST_NOISE = 1, np.float32(0.3)
_ROUGH_TIMES = 8
# An error counts towards the correlation between days up to this many times the typical one.
_LARGE_ERROR = 2
_TINY = np.float32(1e-5)

LOAD = "mean loads"
"""The unit of a regressor that is itself load, or its logarithm."""


class Regressor(NamedTuple):
    name: str
    unit: str
    values: NDArray[np.floating]
    """Anything that broadcasts to series x days x times of day."""
    cause: str = ""
    """What an explanation puts its effect down to."""
    family: str = ""
    """The coefficients of a family, such as those on cold, tend to be strong or weak together."""
    prior: Prior | None = None
    """By default, the fitted prior of that name."""
    widening: float = 0.0
    """A standard deviation that widens that prior."""


@dataclass(frozen=True)
class Fit:
    names: list[str]
    units: list[str]
    by_time: Float32s
    """Series x regressors x times of day: the coefficients for the last day."""
    hindcast: Float32s
    """Series x days x times of day: each of the last days, from coefficients fitted on earlier weeks."""
    moments: Float32s
    """Series x columns x columns: the weighted products of the regressors, and last of the prior's error."""

    @property
    def coefficients(self) -> dict[str, Float32s]:
        """For each regressor, series x times of day, in the target's unit for each of the regressor's."""
        return dict(zip(self.names, self.by_time.swapaxes(0, 1), strict=True))


@dataclass(frozen=True)
class Ridge:
    half_life: float
    """In days."""
    evidence: float
    """How many independent observations a day is worth."""
    priors: Mapping[str, Prior]
    least_spread: float = 0.0
    relative_spread: float = 0.0
    """Each prior is widened by `least_spread` and by this share of its mean, as few populations fitted it."""
    parts: int = 1
    """Parts of the day whose coefficients may differ from the whole day's. Neighbours share data."""
    part_spread: float = 0.5
    """How far they may differ, as a share of the prior's spread."""
    part_hours: float = 2.0
    """The hours over which neighbouring parts share their data."""
    family_spread: float = 0.0
    """How far the strength of a whole family may differ from its priors', as a share of them."""
    same_season: float = 0.0
    """The extra weight of days at this time of the year."""
    huber: float = 1.0
    """Errors beyond this many times the typical one weigh as absolute errors, not squared ones."""

    pilot: bool = False
    """Whether errors are sized by a first rough fit. Where the prior is far off, its own errors would make
    the very days that prove it wrong, such as a cold snap among heated homes, look like outliers."""
    serial_days: int = 0
    """Errors may be correlated with those of up to this many days before. The fit measures and removes that
    correlation for each series and time of day, as generalised least squares does."""

    @classmethod
    def named(
        cls, name: str, priors: Priors, parts: int = 1, *, pilot: bool = False, serial_days: int = 0
    ) -> "Ridge":
        coefficients, constants = priors.coefficients.get(name, {}), priors.constants[name]
        return cls(priors=coefficients, parts=parts, pilot=pilot, serial_days=serial_days, **constants)

    def fit(self, regressors: Sequence[Regressor], target: Float32s, weights: Float32s, days: int) -> Fit:
        """`target` is series x days x times of day, with sample `weights` by series and day."""
        series, known, slots = target.shape
        # Days are padded to whole weeks so that the last day has a week to itself. It is then predicted from
        # all the other days.
        weeks, wanted = (-(-(count - 1) // _WEEK) + 1 for count in (known, days))
        stop = (weeks - 1) * _WEEK + 1
        prior = self._prior(regressors)
        memory = self._memory(weeks, wanted)
        sources = [*(each.values for each in regressors), target]
        step = min(series, max(1, _VALUES_AT_ONCE // (len(sources) * known * slots)))
        buffer = np.zeros((step, len(sources), weeks * _WEEK, slots), np.float32)
        padded = np.zeros((series, weeks * _WEEK), np.float32)
        padded[:, stop - known : stop] = weights
        fits = []
        for first in range(0, series, step):
            chosen = slice(first, first + step)
            columns = buffer[: len(target[chosen])]
            for place, source in enumerate(sources):
                columns[:, place, stop - known : stop] = (
                    source[chosen] if source.ndim == 3 and len(source) > 1 else source
                )
            fits.append(self._fit(columns, padded[chosen], memory, prior))
        by_time, hindcast, moments = (np.concatenate(each) for each in zip(*fits, strict=True))
        names, units = [each.name for each in regressors], [each.unit for each in regressors]
        return Fit(names, units, by_time, hindcast[:, 1 - _WEEK - days : 1 - _WEEK], moments)

    def _prior(self, regressors: Sequence[Regressor]) -> "_Gaussian":
        mean, spread = np.array([each.prior or self.priors[each.name] for each in regressors]).T
        families = np.array([each.family for each in regressors])
        related = (families[:, None] == families) & (families != "")
        variance = spread**2 + self.least_spread**2 + (self.relative_spread * mean) ** 2
        variance += np.square([each.widening for each in regressors])
        covariance = np.diag(variance) + self.family_spread**2 * related * np.outer(mean, mean)
        return _Gaussian(mean.astype(np.float32), np.linalg.inv(covariance))

    def _memory(self, weeks: int, wanted: int) -> Float32s:
        """Wanted weeks x all weeks: the weight of each in the fit that predicts another."""
        ages = _WEEK * (np.arange(weeks - wanted, weeks)[:, None] - np.arange(weeks))
        season = 1 + self.same_season * np.exp(2 * (np.cos(2 * np.pi * ages / 365.25) - 1))
        fading = 0.5 ** (np.abs(ages) / self.half_life) * season / (1 + self.same_season)
        return np.asarray((ages > 0) * fading * self.evidence, np.float32)

    def _fit(
        self, columns: Float32s, weights: Float32s, memory: Float32s, prior: "_Gaussian"
    ) -> tuple[Float32s, Float32s, Float32s]:
        """`columns` is series x (regressors, then the target) x days x times of day."""
        (series, width, days, slots), (wanted, weeks), parts = columns.shape, memory.shape, self.parts
        columns[:, -1] -= (prior.mean @ columns[:, :-1].reshape(series, width - 1, -1)).reshape(
            series, days, slots
        )
        recency = weights * np.repeat(memory[-1], _WEEK)
        shares = (recency / (recency.sum(axis=1, keepdims=True) + _TINY))[:, None]
        errors = _rough_errors(columns, recency, shares, prior) if self.pilot else columns[:, -1].copy()
        samples = columns.copy() if self.serial_days else columns
        for lag in range(1, self.serial_days + 1):
            carried = _carried(errors * (weights > 0)[..., None], shares, lag) * (weights > 0)[:, :-lag, None]
            samples[:, :, lag:] -= carried[:, None] * samples[:, :, :-lag]
            errors[:, lag:] -= carried * errors[:, :-lag]
        roots = self._root_weights(np.abs(errors), weights, shares)

        split = _by_week_and_part(samples * roots[:, None], parts)
        moments = memory @ (split @ split.swapaxes(3, 4)).reshape(series, weeks, -1)
        moments = moments.reshape(series, wanted, parts, width, width)
        whole_day = moments.sum(axis=2, keepdims=True)
        change = _solve(whole_day, prior.precision)
        if parts > 1:
            shared = _sharing(parts, self.part_hours) @ moments.reshape(series, wanted, parts, -1)
            change = _solve(shared.reshape(moments.shape), prior.precision / self.part_spread**2, change)

        by_time = (change[..., 0].astype(np.float32) + prior.mean).swapaxes(2, 3) @ _interpolation(
            parts, slots
        )
        recent = columns[:, :-1, -wanted * _WEEK :].reshape(series, width - 1, wanted, _WEEK, slots)
        hindcast = np.einsum("swrt,srwdt->swdt", by_time, recent)
        return by_time[:, -1], hindcast.reshape(series, -1, slots), whole_day[:, -1, 0]

    def _root_weights(self, errors: Float32s, weights: Float32s, shares: Float32s) -> Float32s:
        """The square root of each interval's weight, which falls with its error and with its time's noise."""
        slots = errors.shape[2]
        typical = shares @ errors @ smoother(slots, _NOISE_HOURS)
        typical += _LEAST_NOISE * typical.mean(axis=2, keepdims=True) + _TINY
        large = np.maximum(errors @ (smoother(slots, _NOISE_HOURS / 2) / np.float32(self.huber)), typical)
        large *= slots * typical
        return np.asarray(np.sqrt(weights[..., None] / large), np.float32)


def _by_week_and_part(columns: Float32s, parts: int) -> Float32s:
    """Series x weeks x parts x columns x the week's intervals in that part of the day."""
    series, width, days, slots = columns.shape
    if parts == 1:
        return columns.reshape(series, width, -1, 1, _WEEK * slots).transpose(0, 2, 3, 1, 4)
    # Moving a part's few values as one item is several times faster than moving each.
    items = columns.view(f"V{columns.itemsize * slots // parts}").reshape(series, width, -1, _WEEK, parts)
    moved = items.transpose(0, 2, 4, 1, 3).copy()
    return moved.view(np.float32).reshape(series, days // _WEEK, parts, width, -1)


def _rough_errors(columns: Float32s, recency: Float32s, shares: Float32s, prior: "_Gaussian") -> Float32s:
    """Of one set of coefficients for the whole day, fitted on a few times of day."""
    series, width, days, slots = columns.shape
    noise = np.abs(columns[:, -1]).mean(axis=2, keepdims=True)
    typical, every = shares @ noise + _TINY, max(slots // _ROUGH_TIMES, 1)
    roots = np.sqrt(recency[..., None] * (every / slots) / (typical * np.maximum(typical, noise / 2)))
    sample = (columns[..., every // 2 :: every] * roots[:, None]).reshape(series, width, -1)
    coefficients = _solve(sample @ sample.swapaxes(1, 2), prior.precision).astype(np.float32)
    fitted = coefficients.swapaxes(1, 2) @ columns[:, :-1].reshape(series, width - 1, -1)
    return np.asarray(columns[:, -1] - fitted.reshape(series, days, slots))


def _carried(errors: Float32s, shares: Float32s, lag: int) -> Float32s:
    """Series x 1 x times of day: the errors' correlation with those of `lag` days before."""
    limit, smooth = _LARGE_ERROR * (shares @ np.abs(errors)), smoother(errors.shape[2], _NOISE_HOURS)
    errors = errors.clip(-limit, limit)
    products = shares[..., lag:] @ (errors[:, lag:] * errors[:, :-lag]) @ smooth
    return np.asarray(products / (shares @ np.square(errors) @ smooth + _TINY**2), np.float32)


class _Gaussian(NamedTuple):
    mean: Float32s
    precision: Float64s


def _solve(moments: Float32s, precision: Float64s, centre: Float64s | None = None) -> Float64s:
    """The coefficients, drawn towards `centre` or 0, from the regressors' and the target's cross products."""
    gram, products = moments[..., :-1, :-1] + precision, moments[..., :-1, -1:].astype(np.float64)
    # A slightly larger diagonal keeps the matrix invertible despite the rounding of single-precision sums.
    np.einsum("...ii->...i", gram)[...] *= 1 + 1e-5
    return np.asarray(np.linalg.solve(gram, products if centre is None else products + precision @ centre))


@lru_cache
def _sharing(parts: int, hours: float) -> Float32s:
    """Parts x parts: the weight of each part's data in each part's fit."""
    apart = (hours_of(parts)[:, None] - hours_of(parts)) / np.float32(hours)
    return np.asarray(parts * np.exp(-np.square(apart.clip(-6, 6)) / 2), np.float32)


@lru_cache
def _interpolation(parts: int, slots: int) -> Float32s:
    """Parts x times of day: straight lines between the parts' middles."""
    return np.array([np.interp(hours_of(slots), hours_of(parts), row) for row in np.eye(parts)], np.float32)
