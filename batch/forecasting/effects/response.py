"""Each series' response to the weather, special days and the other inputs, whose effects add to its load."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.effects.anomalies import Anomalies
from loadkin.batch.forecasting.effects.capacity import Capacities
from loadkin.batch.forecasting.effects.consumption import consumption_regressors
from loadkin.batch.forecasting.effects.generation import SOLAR, TURBINES, generation_regressors
from loadkin.batch.forecasting.effects.local_weather import local_weather
from loadkin.batch.forecasting.effects.other_inputs import input_regressors
from loadkin.batch.forecasting.effects.shapes import Weather, hourly
from loadkin.batch.forecasting.effects.special_days import special_days
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.outlook import Outlook
from loadkin.batch.forecasting.priors import Prior
from loadkin.batch.forecasting.ridge import LOAD, Fit, Regressor, Ridge

_PARTS, _FEW_PARTS = 12, 4
# A warm spell's errors last for days and a cloud's do not, so each series' own correlation is measured.
_SERIAL_DAYS = 3
# The usual day, and so the usual weather, is the mean of this many of the last days.
_USUAL_DAYS = 28
_OBSERVED, _FORESEEN = attrgetter("observed"), attrgetter("foreseen")


@dataclass(frozen=True)
class Response:
    history: History
    """With each series' weather filled in."""
    fit: Fit
    effects: dict[str, Outlook]
    """By cause, in units of `history.scale`."""
    optimism: Float32s
    """Series x hindcast days x times: what the effects would have been, less what they are, had the
    coefficients been fitted without those days. With it, past errors are as large as the next will be."""
    explained: Float32s
    """For each series, the share of the variance of its recent anomalies that the effects explain."""

    @classmethod
    def of(cls, history: History, days: int) -> "Response":
        anomalies = Anomalies(history)
        history = replace(history, weather=local_weather(history, anomalies))

        def weather(side: Callable[[Outlook], Float32s]) -> Weather:
            return Weather(history, {name: side(each) for name, each in history.weather.items()})

        capacities, calendar = Capacities.of(weather(_OBSERVED), anomalies), special_days(history)

        def regressors(side: Callable[[Outlook], Float32s]) -> list[Regressor]:
            found = [*calendar, *consumption_regressors(weather(side))]
            if not history.thorough:
                found = _by_family(history, found)
            found += generation_regressors(weather(side), capacities)
            return found + input_regressors(
                history, {name: side(each) for name, each in history.inputs.items()}
            )

        # The few coefficients of a small series are learnt as well from one time of day in each hour.
        observed, times = regressors(_OBSERVED), slice(None) if history.thorough else hourly(history.slots)

        def anomaly(values: NDArray[np.floating], last: int = history.days) -> Float32s:
            return anomalies.of(np.ascontiguousarray(values[..., times], np.float32), last)

        def at_all_times(values: Float32s) -> Float32s:
            return values.repeat(times.step or 1, axis=2)

        target = anomaly(history.load)
        parts, serial_days = (_PARTS, _SERIAL_DAYS) if history.thorough else (_FEW_PARTS, 0)
        ridge = Ridge.named("response", history.priors, parts, pilot=True, serial_days=serial_days)
        changes = [each._replace(values=anomaly(each.values)) for each in observed]
        fit = ridge.fit(changes, target, anomalies.weights, days)
        fit = replace(fit, by_time=at_all_times(fit.by_time))
        actual = expected = _by_cause(fit, observed)
        if not all(each.exact for each in (*history.weather.values(), *history.inputs.values())):
            expected = _by_cause(fit, regressors(_FORESEEN))
        fitted = anomaly(reduce(np.add, actual.values()), days)
        left, whole = (
            (np.square(each).sum(axis=2) * anomalies.weights[:, -days:]).sum(axis=1)
            for each in (target[:, -days:] - fitted, target[:, -days:])
        )
        effects = {cause: Outlook(actual[cause], expected[cause]) for cause in actual}
        optimism = at_all_times(fit.hindcast - fitted)
        return cls(history, fit, effects, optimism, 1 - left / (whole + np.float32(1e-9)))

    def generation(self, cause: str) -> Float32s:
        """Series x days x times: the `SOLAR` or `TURBINES` output that was expected."""
        if cause not in self.effects:
            return np.zeros(self.history.load.shape, np.float32)
        return np.maximum(-self.effects[cause].foreseen, 0)

    def base(self) -> tuple[History, Float32s]:
        """The load as it would have been in the usual weather, and what to add to hindcasts of that."""
        history = self.history
        generated = [effect for cause, effect in self.effects.items() if cause in (SOLAR, TURBINES)]
        others = [effect for cause, effect in self.effects.items() if cause not in (SOLAR, TURBINES)]
        effects = {
            name: _sum(group) for name, group in (("weather", others), ("generation", generated)) if group
        }
        total = _sum(list(effects.values()))
        usual, net = usual_weights(history) @ total.observed, history.exports
        if generated:
            net = net | effects["generation"].observed.any(axis=(1, 2))
        base = replace(history, load=history.load - total.observed + usual, effects=effects, additive=net)
        return base, total.foreseen[:, -self.optimism.shape[1] :] - usual + self.optimism


def usual_weights(history: History) -> Float32s:
    """Series x 1 x days: the weights of a mean over the last days that are known."""
    recent = history.known & (np.cumsum(history.known[:, ::-1], axis=1)[:, ::-1] <= _USUAL_DAYS)
    recent[~recent.any(axis=1)] = True
    return np.asarray(recent / recent.sum(axis=1, keepdims=True), np.float32)[:, None]


def _sum(effects: Sequence[Outlook]) -> Outlook:
    observed = sum((each.observed for each in effects[1:]), effects[0].observed)
    if all(each.exact for each in effects):
        return Outlook(observed, observed)
    return Outlook(observed, sum((each.foreseen for each in effects[1:]), effects[0].foreseen))


def _by_family(history: History, regressors: Sequence[Regressor]) -> list[Regressor]:
    """Each family in its prior's proportions, so that only its strength is left to learn."""
    priors = history.priors.coefficients["response"]
    spread = history.priors.constants["response"]["family_spread"]
    families: dict[str, Regressor] = {}
    for each in regressors:
        name, values = each.family or each.cause, np.float32(priors[each.name].mean) * each.values
        if name in families:
            values = values + families[name].values
        families[name] = Regressor(name, LOAD, values, each.cause, prior=Prior(1, spread))
    return list(families.values())


def _by_cause(fit: Fit, regressors: Sequence[Regressor]) -> dict[str, Float32s]:
    effects: dict[str, Float32s] = {}
    for each, coefficients in zip(regressors, fit.by_time.swapaxes(0, 1), strict=True):
        effect = (coefficients[:, None] * each.values).astype(np.float32, copy=False)
        if each.cause in effects:
            effects[each.cause] += effect
        else:
            effects[each.cause] = effect
    return effects
