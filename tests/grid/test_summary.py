from dataclasses import replace
from datetime import UTC, date, datetime
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from loadkin.batch.evaluation.summary import summary_scores, with_outcomes
from loadkin.batch.forecasting.scenarios import Scenarios
from loadkin.batch.forecasting.summary import read_ratings, summarize
from loadkin.errors import InputError
from loadkin.meters.clock import day_number
from tests.grid.feeders import GROUPS, forecast, outcome


def ratings(**columns):
    return read_ratings(pl.DataFrame(columns))


def test_bands_and_chances_are_calibrated():
    random, limits = np.random.default_rng(0), ratings(series=["A", "B"], limit_kw=[42.0, 41.0])
    days = []
    for _ in range(250):
        made = forecast(random, solar=30)
        days.append(with_outcomes(summarize(made, GROUPS, limits), made, outcome(random, made)))
    rows = pl.concat(days)
    scores = summary_scores(rows)
    assert scores.bands["level"].to_list() == ["total", "total", "feeder", "feeder"]
    assert scores.bands["coverage"].is_between(74, 87).all()
    assert scores.bands["bias"].abs().max() < 0.7
    for _, own in rows.drop_nulls("limit_kw").group_by("series"):
        assert 0.2 < own["overloaded"].mean() == pytest.approx(own["overload_chance"].mean(), abs=0.07)
    assert "Overload chances" in str(scores)
    # The highest of many noisy intervals lies above the highest forecast.
    assert rows.filter(series="feeder=A")["peak_kw"].mean() > 40.5


def test_each_day_has_a_row_whose_energies_add_up():
    made = forecast(np.random.default_rng(0), day_number(date(2024, 10, 26)), days=2)
    rows = summarize(made, GROUPS)
    assert (
        ",".join(rows.columns)
        == "day,series,energy,energy_q10,energy_q90,peak_kw,peak_q10,peak_q90,peak_time"
    )
    energy = rows["energy"].to_numpy().reshape(2, 3)
    np.testing.assert_allclose(energy[:, 0], energy[:, 1:].sum(axis=1))
    # The clocks go back on the second day, which so has two more intervals of 20 kWh.
    assert energy[1, 0] - energy[0, 0] == pytest.approx(40, abs=3)
    assert rows["peak_time"].unique().sort().to_list() == [
        datetime(2024, 10, 26, 18, tzinfo=UTC),
        datetime(2024, 10, 27, 19, tzinfo=UTC),
    ]


def test_an_export_can_overload_and_the_riskiest_comes_first():
    made = forecast(np.random.default_rng(0), solar=50)
    rows = summarize(made, GROUPS, ratings(series=["feeder=A", "B"], limit_kw=[60, 60]))
    assert rows.select("series", "risk_rank").rows() == [("feeder=B", 1), ("feeder=A", 2), ("total", None)]
    assert rows["overload_chance"][0] > 0.99
    assert 0 < rows["overload_chance"][1] < 0.01
    assert rows["export_peak_kw"][0] == pytest.approx(80.5, abs=1)
    rows = summarize(made, GROUPS, ratings(series=["B"], limit_kw=[60], export_limit_kw=[100]))
    assert rows["overload_chance"][0] < 0.01


def test_a_rating_that_matches_nothing_is_said(caplog):
    made = forecast(np.random.default_rng(0))
    summarize(made, GROUPS, ratings(series=["A", "Z"], limit_kw=[60, 60]))
    assert "'Z'" in caplog.text
    with pytest.raises(InputError, match="None of the ratings"):
        summarize(made, GROUPS, ratings(series=["Z"], limit_kw=[60]))
    with pytest.raises(InputError, match="more than one rating"):
        summarize(made, GROUPS, ratings(series=["A", "feeder=A"], limit_kw=[60, 70]))
    with pytest.raises(InputError, match="above 0"):
        ratings(series=["A"], limit_kw=[-60])


@pytest.mark.parametrize("days", [0, 3])
def test_without_past_errors_the_bands_come_from_the_forecasts_own(days):
    made = forecast(np.random.default_rng(0))
    past = made.scenarios[:, :days]
    prediction = SimpleNamespace(
        load=made.load,
        quantiles=made.quantiles,
        hindcast=past.hindcast,
        errors=past.errors,
        scenarios=past.scaled,
    )
    rows = summarize(replace(made, scenarios=Scenarios.of(prediction, np.arange(48), made.levels)), GROUPS)
    np.testing.assert_allclose(rows["energy"], made.load.sum(axis=1), rtol=1e-4)
    share = (rows["energy_q90"] - rows["energy_q10"]) / (made.quantiles[1] - made.quantiles[0]).sum(axis=1)
    assert share.is_between(0.5, 0.8).all()


def test_a_dead_feeder_has_no_energy_and_no_risk():
    made = forecast(np.random.default_rng(0))
    zeros = made.scenarios.errors * 0
    made = replace(
        made, load=made.load * 0, quantiles=made.quantiles * 0, scenarios=Scenarios(zeros, zeros, zeros)
    )
    rows = summarize(made, GROUPS, ratings(series=["A"], limit_kw=[1]))
    assert np.abs(rows.select("^(energy|peak_[kq]).*$").to_numpy()).max() < 1e-9
    assert rows["overload_chance"][0] < 1e-9
