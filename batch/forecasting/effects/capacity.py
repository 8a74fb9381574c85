"""Solar and wind capacity behind each series, from a rough regression of its load on irradiance and wind."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.effects.anomalies import Anomalies
from loadkin.batch.forecasting.effects.shapes import Weather, cold, heat, hourly, power_curve
from loadkin.batch.forecasting.lags import fading_mean

# Sunshine also saves light and heat, so a smaller capacity than this, in mean loads, is not taken as panels.
_LEAST_SOLAR, _LEAST_WIND = 0.25, 0.05
# A capacity within this many standard errors of zero is taken as none.
_SIGNIFICANT = 3.0
# Capacity is estimated anew every this many days. It follows a random walk, whose steps have one of these
# standard deviations.
_PERIOD, _CHANGES = 14, (0.02, 0.06, 0.2, 0.6)
_MOST_LAG_HOURS = 1.5
_FELT_HOURS = 6
# No season is taken to have less than this share of the year's noise.
_QUIETEST = 0.1


@dataclass(frozen=True)
class Capacities:
    """Series x days x 1, in mean loads: at 1 kW/m2 of sun and in a strong wind. None if no series has any."""

    solar: Float32s | None = None
    wind: Float32s | None = None
    lag: Float32s | None = None
    """Series x 1 x 1: hours by which solar output follows the irradiance's stamps."""

    @classmethod
    def of(cls, weather: Weather, anomalies: Anomalies) -> "Capacities":
        shapes: dict[str, NDArray[np.floating]] = {}
        if "ghi" in weather.values:
            shapes["solar"] = weather.values["ghi"] / 1000
            # A small shift in time is a multiple of the slope.
            shapes["slope"] = np.gradient(shapes["solar"], 24 / weather.history.slots, axis=2)
        if height := weather.first_of("wind_100m_ms", "wind_ms"):
            shapes["wind"] = power_curve(weather.relative(height))
        if not shapes:
            return cls()
        if "celsius" in weather.values:
            felt = weather.lagged("celsius", _FELT_HOURS)
            shapes |= {"cold": cold(felt), "heat": heat(felt)}
        fit = _RoughFit(weather, anomalies, shapes)
        wind = fit.capacity(_LEAST_WIND, "wind") if height else None
        if "solar" not in shapes:
            return cls(wind=wind)
        lag = -fit.slope("slope") / np.maximum(fit.slope("solar"), _LEAST_SOLAR)
        lag = lag.clip(-_MOST_LAG_HOURS, _MOST_LAG_HOURS)[:, None, None]
        return cls(fit.capacity(_LEAST_SOLAR, "solar", "slope"), wind, lag.astype(np.float32))


class _RoughFit:
    """Least squares of the anomalies of generation, which is minus load, on those of a few `shapes`."""

    def __init__(
        self, weather: Weather, anomalies: Anomalies, shapes: dict[str, NDArray[np.floating]]
    ) -> None:
        history, self._names = weather.history, list(shapes)
        constants, times = history.priors.constants["generation"], hourly(history.slots)
        sources = [*shapes.values(), np.negative(history.load)]
        columns = np.stack(
            [np.broadcast_to(each, history.load.shape)[..., times] for each in sources], axis=1
        )
        columns = anomalies.of(columns) * np.sqrt(anomalies.weights)[:, None, :, None]
        self._by_day = (columns.swapaxes(1, 2) @ columns.transpose(0, 2, 3, 1)).astype(np.float64)
        """Series x days x columns x columns: their products."""
        recency = 0.5 ** (np.arange(history.days)[::-1] / constants["half_life"])
        moments, eye = np.einsum("sdij,d->sij", self._by_day, recency), np.eye(len(shapes))
        inverse = np.linalg.inv(moments[:, :-1, :-1] * (1 + 1e-4 * eye) + 1e-3 * eye)
        self._slopes = (inverse @ moments[:, :-1, -1:])[..., 0]
        self._error = np.c_[-self._slopes, np.ones(len(columns))]
        """Series x columns: the sum of the columns that is the fit's error."""

        squares = self._products(self._error, self._error).clip(0)
        # A day's errors are correlated, so it counts as only a few observations.
        noise = (squares @ recency + 1e-9) / (constants["evidence"] * (anomalies.weights @ recency) + 1e-9)
        self._variances = noise[:, None] * np.einsum("sii->si", inverse)
        # Errors are larger in some seasons, as sunshine's are in summer, and capacity must not chase them.
        near = fading_mean(history.days, _PERIOD).T
        seasonal = (squares @ near + 1e-9) / (anomalies.weights @ near + 1e-9)
        self._precision = constants["course_evidence"] / np.maximum(seasonal, _QUIETEST * noise[:, None])

    def slope(self, name: str) -> Float64s:
        return np.asarray(self._slopes[:, self._names.index(name)])

    def capacity(self, least: float, *names: str) -> Float32s | None:
        """The slope on the first of the shapes `names`, which together are one kind of generation."""
        size, places = self.slope(names[0]), [self._names.index(name) for name in names]
        found = (size > least) & (size**2 > _SIGNIFICANT**2 * self._variances[:, places[0]])
        if not found.any():
            return None
        output = np.zeros_like(self._error)
        output[:, places] = self._slopes[:, places] * found[:, None]
        course = _course(
            *(self._products(output, other) * self._precision for other in (output, self._error))
        )
        return np.asarray(((size * found)[:, None] * course)[..., None], np.float32)

    def _products(self, left: Float64s, right: Float64s) -> Float64s:
        """Series x days: the summed products of two sums of the columns."""
        return np.asarray((left[:, None, None] @ self._by_day @ right[:, None, :, None])[..., 0, 0])


def _course(squares: Float64s, products: Float64s) -> Float64s:
    """Series x days: capacity as a multiple of its mean, taken to be a random walk.

    `squares` and `products` are each day's sums of the mean generation's anomaly, times itself and times the
    load that it leaves unexplained, over the noise. Each series takes the likeliest of `_CHANGES`.
    """
    series, days = squares.shape
    ages = np.arange(days)[::-1] / _PERIOD
    knots = np.arange(int(np.ceil(ages[0])) + 1)
    basis = (1 - np.abs(ages[:, None] - knots)).clip(0)
    gram, evidence = (basis.T * squares[:, None]) @ basis, products @ basis
    steps = np.diff(np.eye(len(knots)), axis=0)
    best, most = np.zeros((series, len(knots))), np.full(series, -np.inf)
    for change in _CHANGES:
        prior = steps.T @ steps / change**2 + np.eye(len(knots)) / len(knots)
        course = np.linalg.solve(gram + prior, evidence[..., None])[..., 0]
        complexity = np.linalg.slogdet(gram + prior).logabsdet - np.linalg.slogdet(prior).logabsdet
        likelihood = (course * evidence).sum(axis=1) - complexity
        best[likelihood > most] = course[likelihood > most]
        most = np.maximum(most, likelihood)
    return np.asarray((1 + best @ basis.T).clip(0))
