"""A Gaussian process over days, with a regression on what its last innovations say of the next."""

import numpy as np

from loadkin.arrays import Float32s, Int64s
from loadkin.batch.forecasting.experts.covariance import Covariance
from loadkin.batch.forecasting.experts.process_filter import ProcessFilter
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import earlier, fading_mean, hours_of, smoother
from loadkin.batch.forecasting.ridge import LOAD, Regressor, Ridge

# The regression learns from this many days before the first that is asked for, and the process from more.
_LEARNING_DAYS, _SETTLING_DAYS = 84, 28
# Among older days, the process keeps only holidays, the days within this many of a year ago, and one in this
# many of the rest.
_NEAR_A_YEAR, _THINNING = 21, 5
_PARTS = 4
# The typical size of an innovation is a mean over about this many days.
_TYPICAL_DAYS = 10
_MORNING = 8
# Usual solar output is a mean over about this many days. Where it reaches this many mean loads, half of the
# load's noise is put down to clouds.
_USUAL_DAYS, _MUCH_SOLAR = 18, 0.3


class GaussianProcess:
    name = "process"

    def __init__(self, history: History, days: int) -> None:
        """It serves any series that have the days of `history`, for hindcasts of up to `days`."""
        self._learning = min(history.days, days + _LEARNING_DAYS)
        self._rows = _kept_rows(history, self._learning + _SETTLING_DAYS)
        covariance = Covariance(history, self._rows)
        # A day's broad swell, its peaks and its ripples change at different rates.
        self._swell, self._peaks, self._ripples = (
            ProcessFilter(covariance.of(history.priors.constants[name]), self._learning, history.lead)
            for name in ("swell", "peaks", "ripples")
        )

    def hindcast(self, history: History, days: int) -> Float32s:
        values, learning = history.transformed[:, self._rows], self._learning
        plain, actual = self._expected(history, values, history.gap), values[:, -learning:]
        innovations = actual - (self._expected(history, values, 0) if history.gap else plain)
        regressors = self._carried(history, innovations, plain)
        # An effect that the weather forecast promised may come true only in part.
        for cause, effect in history.effects.items():
            if not effect.exact or cause == "generation":
                usual = self._peaks.forecast(effect.observed[:, self._rows], history.gap)
                prior = history.priors.coefficients["set"][cause]
                regressors.append(Regressor(cause, LOAD, effect.foreseen[:, -learning:] - usual, prior=prior))
        if "generation" in history.effects:
            regressors += self._of_generation(history, plain, actual)
        weights = history.usable[:, -learning:] * self._swell.precision
        ridge = Ridge.named(
            "correction", history.priors, _PARTS if history.thorough else 1, pilot=history.thorough
        )
        correction = ridge.fit(regressors, actual - plain, weights, days)
        return history.transformed_back(plain[:, -days:] + correction.hindcast)

    def _expected(self, history: History, values: Float32s, gap: int) -> Float32s:
        constants = history.priors.constants["process"]
        broad, narrow = (smoother(history.slots, constants[name]) for name in ("swell_hours", "peak_hours"))
        slow, middle, fast = (
            each.forecast(values, gap) for each in (self._swell, self._peaks, self._ripples)
        )
        return np.asarray((slow - middle) @ broad + (middle - fast) @ narrow + fast, np.float32)

    def _carried(self, history: History, innovations: Float32s, plain: Float32s) -> list[Regressor]:
        """What the last innovations say of other times of day than their own."""
        constants, calendar, days = history.priors.constants["process"], history.calendar, self._learning
        smooth = smoother(history.slots, constants["smoothing_hours"])
        typical = history.last_seen(fading_mean(days, _TYPICAL_DAYS) @ np.abs(innovations))
        limit = typical @ (np.float32(constants["outlier"]) * smooth)
        outliers = innovations - np.clip(innovations, -limit, limit)
        outliers[:, :_TYPICAL_DAYS] = 0
        innovations = innovations - outliers * np.float32(constants["outlier_trim"])
        innovations[:, calendar.feasts[-days:]] /= 2
        seen, week = history.last_seen(innovations), history.weeks_before(innovations)
        lately = history.last_seen(fading_mean(days, constants["lately_days"]) @ innovations)
        last, two_hours, six_hours = (history.last_hours(seen, hours) for hours in (0, 2, 6))
        resting = calendar.resting[-days:, None] & (hours_of(history.slots) > _MORNING)
        found = {
            "last_day": seen,
            "last_day_smoothed": seen @ smooth,
            "last_24_hours": history.last_hours(seen, 24),
            "last_6_hours_fading_in_48": six_hours * history.fading(hours=48),
            "last_2_hours_fading_in_8": two_hours * history.fading(hours=8),
            "last_2_hours_fading_in_3": two_hours * history.fading(hours=3),
            "last_interval_fading_in_1": last * history.fading(hours=1),
            "last_days_smoothed": lately @ smooth,
            "outliers": self._swell.forecast(outliers, history.gap),
            "forecast_departure": (plain - earlier(fading_mean(days, 14) @ plain, 1)) @ smooth,
            "one_percent": np.full(1, 0.01, np.float32),
        }
        if history.thorough:
            found |= {
                "last_2_hours_for_a_day_off": two_hours * (history.fading(hours=48) * resting),
                "last_days": lately,
                "day_before_last_smoothed": earlier(innovations, history.lead + 1) @ smooth,
                "last_week": week,
                "last_week_smoothed": week @ smooth,
            }
        return [Regressor(name, LOAD, values) for name, values in found.items()]

    def _of_generation(self, history: History, plain: Float32s, actual: Float32s) -> list[Regressor]:
        """Regressors for a series with solar or wind output.

        The errors of that output are skewed, so its median is not its mean. And today's clouds say little
        about tomorrow's, so a departure in the sunny hours should not be carried forward.
        """
        days = self._learning
        effect = history.effects["generation"]
        priors = history.priors.coefficients["set"]
        usual = earlier(fading_mean(days, _USUAL_DAYS) @ -effect.observed[:, -days:], history.lead)
        # Wind blows at all hours, so what exceeds the day's least output is solar.
        solar = usual - usual.min(axis=2, keepdims=True)
        departure = plain - history.last_seen(fading_mean(days, _USUAL_DAYS) @ actual)
        found = {
            "generation_level": effect.foreseen[:, -days:],
            "departure_in_the_sun": departure * solar / (solar + _MUCH_SOLAR),
        }
        return [Regressor(name, LOAD, values, prior=priors[name]) for name, values in found.items()]


def _kept_rows(history: History, recent: int) -> Int64s:
    """The days that the process is fitted on. Its cost is cubic in their number."""
    calendar, age = history.calendar, np.arange(history.days)[::-1]
    chosen = calendar.special | (np.abs(age - 364) <= _NEAR_A_YEAR) | (calendar.days % _THINNING == 0)
    return np.flatnonzero((chosen & history.reported) | (age < recent))
