"""What drives load at each time of day: darkness, cold, heat and cloud.

Each is scaled so that a coefficient of 1 on the logarithm of load is a large effect, and comes with the
coefficient to expect until a population's own history says otherwise.
"""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float32s, Int64s
from loadkin.batch.forecasting.experts.ridge import Input
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import hours_of, smoother


@dataclass(frozen=True)
class Drivers:
    values: Float32s
    """Drivers x days x times of day."""
    usual: Float32s
    cause: Int64s
    """Which of the four causes each driver measures."""

    def by_cause(self) -> list[Input]:
        """Each cause's drivers in their usual proportions, scaled so that its strength can be learnt."""
        effects = np.tensordot((self.cause == np.unique(self.cause)[:, None]) * self.usual, self.values, 1)
        return [Input(3 * effect, 1 / 3) for effect in effects]


def drivers(history: History, rows: Int64s) -> Drivers:
    sun = history.calendar.sun[rows]
    causes = [_darkness(sun)]
    if history.temperature:
        celsius = history.temperature.foreseen[rows]
        lagging = {hours: history.temperature.lagging(hours)[rows] for hours in (4, 8, 12, 40)}
        cold = [(7, 4, 0.3), (16, 4, 0.1), (12, 12, 0.3), (16, 12, 0.3), (16, 40, 0.1)]
        heat = [(celsius - 15, 0.2), (lagging[4] - 21, 0.3), (lagging[12] - 15, 0.1)]
        causes += [
            [Input(np.maximum(base - lagging[hours], 0) / 100, usual) for base, hours, usual in cold],
            [Input(np.maximum(degrees, 0) / 100, usual) for degrees, usual in heat],
            _sunshine(sun, celsius, lagging[8]),
        ]
    return Drivers(
        np.array([each.values for cause in causes for each in cause], np.float32),
        np.array([each.usual for cause in causes for each in cause], np.float32),
        np.repeat(np.arange(len(causes)), list(map(len, causes))),
    )


def _darkness(sun: Float32s) -> list[Input]:
    hour = hours_of(sun.shape[1])
    return [
        Input(0.1 * _step(-sun / 0.05) * (hour > 6), 0.2),
        Input(0.1 * _step((0.15 - sun) / 0.07) * (hour > 12), 0.1),
        Input(0.1 * np.maximum(sun, 0), -0.1),
    ]


def _sunshine(sun: Float32s, celsius: Float32s, lagging: Float32s) -> list[Input]:
    """Cloud is not measured, but it shows in the temperature: a clear day warms and cools more."""
    hour = hours_of(sun.shape[1])

    def mean(first: int, stop: int) -> Float32s:
        return np.asarray(celsius[:, (hour > first) & (hour < stop)].mean(axis=1, keepdims=True))

    daylight, high = _step(sun / 0.05) * (hour > 7), np.maximum(sun, 0)
    afternoon, dusk = daylight * _step(hour - 13), daylight * _step((0.25 - sun) / 0.1) * (hour > 12)
    step = 24 / len(hour)
    warming = np.gradient(celsius @ smoother(len(hour), hours=1.5), step, axis=1)
    rise, swing = np.tanh(2 * warming), np.log1p(np.ptp(celsius, axis=1, keepdims=True))
    # The warmth above the night's, against what the sun of that season can do.
    warmed = np.tanh((celsius - (mean(3, 7) + mean(21, 24)) / 2) / (1 + 5 * high.max(axis=1, keepdims=True)))
    return [
        Input(0.03 * swing * daylight, -0.3),
        Input(0.06 * swing * high),
        Input(0.06 * rise * high, -0.25),
        Input(0.06 * np.tanh((celsius - lagging) / 3) * high, -0.3),
        Input(0.03 * warmed * afternoon, -0.4),
        Input(0.03 * rise * afternoon, 0.3),
        Input(0.1 * np.gradient(warming, step, axis=1) * afternoon, 0.4),
        Input(0.01 * (mean(12, 16) - mean(21, 24)) * afternoon, -0.2),
        Input(0.03 * rise * dusk, 0.4),
    ]


def _step(x: Float32s) -> Float32s:
    """From 0 to 1 as `x` passes 0."""
    return np.asarray((1 + np.tanh(x / 2)) / 2, np.float32)
