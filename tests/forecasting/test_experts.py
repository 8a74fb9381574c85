from dataclasses import dataclass

import numpy as np
import pytest

from loadkin.batch.forecasting.experts.gaussian_process import GaussianProcess
from loadkin.batch.forecasting.experts.interface import check_expert
from loadkin.batch.forecasting.experts.kwf import Kwf
from loadkin.batch.forecasting.experts.regression import Regression
from loadkin.batch.forecasting.experts.simple import Simple
from loadkin.batch.forecasting.lags import earlier
from loadkin.batch.forecasting.predict import predict
from loadkin.errors import ExpertError
from tests.forecasting.town import FIRST_DAY, town, wape

PLACE, DAY, LEVELS = town(), FIRST_DAY + 58, (0.1, 0.9)
LOAD = PLACE.kwh.sum(axis=0)
delays = pytest.mark.parametrize("delay", ["0h", "5h", "2d"])


@dataclass
class Custom:
    function: object
    name: str = "mine"

    def hindcast(self, history, days):
        return self.function(history)[:, -days:]


@delays
def test_no_expert_of_ours_sees_the_future(histories, delay):
    history = histories(PLACE, LOAD, data_delay=delay)(DAY)
    last_seen = Custom(lambda history: history.last_seen(history.load))
    for expert in (GaussianProcess(history, 40), Regression(), Kwf(), Simple(), last_seen):
        check_expert(expert, history, 40)


@pytest.mark.parametrize(
    ("function", "delay"),
    [
        (lambda history: history.load, "0h"),
        (lambda history: np.roll(history.load, -1, axis=1), "0h"),
        (lambda history: earlier(history.load, 1), "5h"),
        (lambda history: earlier(history.load, 1), "1d"),
        (lambda history: np.roll(history.load.reshape(1, -1), 1).reshape(history.load.shape), "0h"),
        (lambda history: history.load * history.calendar.resting[:, None], "0h"),
        (lambda history: history.load * (np.arange(history.slots) == 0), "0h"),
    ],
    ids=["itself", "tomorrow", "late hours", "a late day", "the interval before", "days off", "one interval"],
)
def test_an_expert_that_sees_the_future_is_refused(histories, function, delay):
    with pytest.raises(ExpertError, match="'mine' sees the future"):
        predict(histories(PLACE, LOAD, data_delay=delay)(DAY), "auto", LEVELS, [Custom(function)])


@pytest.mark.parametrize(
    ("function", "why"),
    [(lambda history: history.load[..., :3], "shape"), (lambda history: history.load * np.nan, "NaN")],
)
def test_an_unusable_hindcast_is_named(histories, function, why):
    with pytest.raises(ExpertError, match=why):
        predict(histories(PLACE, LOAD)(DAY), "auto", LEVELS, [Custom(function)])


@pytest.mark.parametrize("model", ["auto", "kwf"])
def test_a_good_expert_earns_weight_and_a_bad_one_does_no_harm(histories, model):
    orders = np.random.default_rng(0).uniform(0.6, 1.4, 70).repeat(24)
    history, actual = histories(PLACE, LOAD * orders)(DAY), (LOAD * orders)[PLACE.columns(DAY)]
    plan = (LOAD * orders)[: 59 * 24].reshape(1, 59, 24)
    informed = Custom(lambda history: plan / history.scale[0])
    wild = Custom(lambda history: np.random.default_rng(1).normal(0, 5, history.load.shape))
    alone, good, bad = (predict(history, model, LEVELS, more).load[0] for more in ([], [informed], [wild]))
    assert wape(good, actual) < 0.3 * wape(alone, actual)
    assert wape(bad, alone) < 0.04


def test_hundreds_of_series_each_get_their_own_forecast(histories):
    load = np.tile(PLACE.kwh, (5, 1)) * np.arange(1, 151)[:, None]
    history = histories(PLACE, np.vstack([load.sum(axis=0), load]), PLACE.weather())(DAY, summed=True)
    result = predict(history, "auto", LEVELS)
    actual = load[:, PLACE.columns(DAY)]
    assert max(map(wape, result.load[1:], actual)) < 0.3
    assert 0.75 < np.mean((result.quantiles[0, 1:] <= actual) & (actual <= result.quantiles[1, 1:])) < 0.85
