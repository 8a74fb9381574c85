"""Fit the table `bands` of batch/forecasting/priors.toml: `python -m scripts.fit_bands`, after fit_priors.

The loss is the 80% interval's score on forecasts of a sample of each case's days, and a penalty on each
case's distance from 80% coverage.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy_cases import cases
from benchmarks.accuracy_scores import Scores
from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting import blocks
from loadkin.batch.forecasting.combining.quantiles import error_quantiles, expected_spread
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.predict import HINDCAST_DAYS, predict
from loadkin.batch.forecasting.priors import Priors, parse_priors
from scripts.fit_priors import FILE, rewritten, scaled

_DAYS_A_WEIGHT = 12
_STEPS = (1.5, 1.2)
# `margin` moves every band at once, so its steps are this power of the others'.
_MARGIN_POWER = 0.1
# The loss for each squared point of coverage, and the least gain that is worth a change.
_COVERAGE_PENALTY, _LEAST_GAIN = 5e-4, 2e-4


@dataclass(frozen=True)
class Sample:
    """What the bands of one forecast are made from."""

    history: History
    hindcast: Float32s
    experts: list[Float32s]
    solar: Float32s
    wind: Float32s

    def bands(self, priors: Priors) -> Float64s:
        """q10, the forecast and q90, by time of day."""
        history = replace(self.history, priors=priors)
        spread = expected_spread(history, self.hindcast, self.experts, self.solar, self.wind)
        (low, high), _ = error_quantiles(history, self.hindcast, spread, (0.1, 0.9))
        return np.asarray((self.hindcast[0, -1] + np.array([low[0], 0 * low[0], high[0]])) * history.scale[0])


def sample(history: History) -> Sample:
    with patch.object(blocks, "expected_spread", wraps=expected_spread) as spy:
        predict(history, "auto", (0.1, 0.9))
    found = Sample(*spy.call_args.args)
    lean = replace(found.history, stations={}, weather={}).take(slice(1), 2 * HINDCAST_DAYS)
    return replace(found, history=lean)


def fit() -> None:
    text, every = FILE.read_text(), cases()
    priors, samples, actuals = parse_priors(text), [], []
    for case in every:
        days = case.sample(int(_DAYS_A_WEIGHT * case.weight))
        with tempfile.TemporaryDirectory() as folder:
            samples.append([sample(history) for history in map(case.histories(Path(folder, "store")), days)])
        actuals.append(np.array([case.actual(day) for day in days]))

    def loss(priors: Priors) -> float:
        scores = [
            Scores.of(np.array([each.bands(priors) for each in own]), actual)
            for own, actual in zip(samples, actuals, strict=True)
        ]
        losses = [np.log(each.interval) + _COVERAGE_PENALTY * (each.coverage - 80) ** 2 for each in scores]
        return float(np.average(losses, weights=[case.weight for case in every]))

    least = loss(priors)
    for step in _STEPS:
        for key in priors.constants["bands"]:
            for factor in (step, 1 / step):
                power = _MARGIN_POWER if key == "margin" else 1
                moved = replace(priors, constants=scaled(priors.constants, "bands", key, factor**power))
                if (found := loss(moved)) < least - _LEAST_GAIN:
                    priors, least = moved, found
                    break
    FILE.write_text(rewritten(text, priors))


if __name__ == "__main__":
    fit()
