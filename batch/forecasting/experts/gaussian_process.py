"""A Gaussian process over days, with a regression on what it leaves.

The covariance of days does not depend on load, so one factorisation serves every series and time of day. It
also gives each past day's forecast from the days before: with K = L L', the errors are diag(L) L^-1 y.
"""

from dataclasses import replace

import numpy as np

from loadkin.arrays import Float32s, Float64s, Int64s
from loadkin.batch.forecasting.experts.covariance import Likeness, Spreads
from loadkin.batch.forecasting.experts.ridge import Input, Ridge
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.regressors import drivers
from loadkin.batch.forecasting.lags import earlier, fading_mean, hours_of, smoother

# A day's broad swell, its peaks and its ripples change at different rates.
_SWELL = Spreads(
    spell_days=1,
    trend=0.04,
    drift=0.07,
    rest_drift=0.015,
    day_type=0.06,
    holiday=0.06,
    weather=0.2,
    degree=0.02,
)
_PEAKS = Spreads(spell=0.025, season=0.02, rest=0.16, weekday=0.015)
_RIPPLES = Spreads(spell=0.06, daylight=0.15, clock_shift=0.16, swing=0.003)

_TOTAL = Ridge(caution=12, half_life=100, parts=4, part_caution=60)
_GROUPS = Ridge(caution=12, half_life=100)
# The regression learns from this many days before the first that is asked for.
_LEARNING_DAYS = 105
# A surprise beyond this many times the usual is partly a fault or a one-off.
_FREAK = 2.5


def process(history: History, days: int) -> Float32s:
    learning = min(history.days, days + _LEARNING_DAYS)
    rows = _kept_rows(history, learning + 28)
    likeness = Likeness(history, rows)
    swell, peaks, ripples = (
        _Filter(likeness.covariance(s), learning, history.lead) for s in (_SWELL, _PEAKS, _RIPPLES)
    )
    broad, narrow = smoother(history.slots, hours=5), smoother(history.slots, hours=1)
    logs = history.logs[:, rows]

    def expected(gap: int) -> Float32s:
        slow, middle, fast = (each.forecast(logs, gap) for each in (swell, peaks, ripples))
        return np.asarray((slow - middle) @ broad + (middle - fast) @ narrow + fast, np.float32)

    plain, actual = expected(history.gap), logs[:, -learning:]
    surprise = actual - (expected(0) if history.gap else plain)
    # Only the part of a driver that the process did not expect can explain its error.
    found = drivers(history, rows)
    effects = found.values[:, -learning:] - peaks.forecast(found.values, history.gap)
    carried, errors = _carried(history, surprise, plain, swell), actual - plain
    trust = history.usable[:, -learning:] * swell.sureness
    corrections = [
        _TOTAL.predict([*map(Input, effects, found.usual), *carried], errors, trust, days, slice(1))
    ]
    if len(logs) > 1:
        # Groups are noisier, and do as well on a smaller model that costs a third as much.
        inputs = [*replace(found, values=effects).by_cause(), *carried]
        corrections.append(_GROUPS.predict(inputs, errors, trust, days, slice(1, None)))
    return history.from_logs(plain[:, -days:] + np.concatenate(corrections))


class _Filter:
    """The process as weights on past days, for each of the last `days`, up to `lead` days ahead."""

    def __init__(self, covariance: Float64s, days: int, lead: int) -> None:
        self._days = days
        old = max(len(covariance) - days - lead + 1, 0)
        from_old = np.linalg.solve(covariance[:old, :old], covariance[:old, old:]).T
        root = np.linalg.cholesky(covariance[old:, old:] - from_old @ covariance[:old, old:])
        spread = root.diagonal()
        self.sureness: Float32s = np.square(spread.min() / spread[-days:]).astype(np.float32)
        self._carry = root / spread
        """How much of each day's surprise each later day inherits."""
        inverse = np.linalg.inv(self._carry)
        self._surprises = np.hstack([-inverse @ from_old, inverse])
        self._by_lead: dict[int, Float32s] = {}

    def forecast(self, values: Float32s, gap: int) -> Float32s:
        """Each of the last days, from `values` (... x days x times) up to `gap` intervals before it."""
        days, slots = values.shape[-2:]
        lead = 1 - (-gap // slots)
        result = self._weights(lead)[:, -days:] @ values
        if newer := -gap % slots:
            result[..., :newer] = self._weights(lead - 1)[:, -days:] @ values[..., :newer]
        return result

    def _weights(self, lead: int) -> Float32s:
        if lead not in self._by_lead:
            days, every = self._surprises.shape
            errors = self._surprises if lead == 1 else np.triu(self._carry, 1 - lead) @ self._surprises
            weights = np.tril(-errors, every - days - lead)[-self._days :]
            # With weights that sum to 1, the unit of load plays no part.
            weights[:, 0] += 1 - weights.sum(axis=1)
            self._by_lead[lead] = np.where(np.abs(weights) > 1e-12, weights, 0).astype(np.float32)
        return self._by_lead[lead]


def _kept_rows(history: History, recent: int) -> Int64s:
    """Recent days, those of about a year ago, holidays, and every fifth of the rest: the cost is cubic."""
    calendar, age = history.calendar, np.arange(history.days)[::-1]
    chosen = (np.abs(age - 364) <= 21) | calendar.holiday | calendar.year_end | (calendar.days % 5 == 0)
    return np.flatnonzero((chosen & history.known[0]) | (age < recent))


def _carried(history: History, surprise: Float32s, plain: Float32s, swell: _Filter) -> list[Input]:
    """What the last surprises say of other times of day than their own."""
    days, smooth, calendar = surprise.shape[1], smoother(history.slots, hours=1.5), history.calendar
    limit = history.last_seen(fading_mean(days, 10) @ np.abs(surprise)) @ (np.float32(_FREAK) * smooth)
    freak = surprise - np.clip(surprise, -limit, limit)
    freak[:, :10] = 0
    surprise[:, (calendar.year_end & calendar.holiday)[-days:]] /= 2
    seen, lately = history.last_seen(surprise), history.last_seen(fading_mean(days, 3.5) @ surprise)
    week = history.weeks_before(surprise)
    last, two_hours, six_hours = (history.last_hours(seen, hours) for hours in (0, 2, 6))
    resting = calendar.resting[-days:, None] & (hours_of(history.slots) > 8)
    return [
        Input(seen, -0.03),
        Input(seen @ smooth, 0.05),
        Input(history.last_hours(seen, 24)),
        Input(six_hours * history.fading(hours=48), 0.08),
        Input(two_hours * (history.fading(hours=48) * resting)),
        Input(two_hours * history.fading(hours=8), 0.15),
        Input(two_hours * history.fading(hours=3), 0.2),
        Input(last * history.fading(hours=0.7), 0.1),
        Input(lately),
        Input(lately @ smooth),
        Input(earlier(surprise, history.lead + 1) @ smooth, 0.04),
        Input(week, 0.04),
        Input(week @ smooth, -0.06),
        Input(swell.forecast(freak, history.gap), -0.2),
        Input((plain - earlier(fading_mean(days, 14) @ plain, 1)) @ smooth),
        Input(np.full(1, 0.01, np.float32)),
    ]
