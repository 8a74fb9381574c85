from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from loadkin.batch.forecasting.market import for_market, require_series
from loadkin.errors import SettingError
from loadkin.meters.clock import day_number
from loadkin.settings.market import MarketSettings
from tests.grid.feeders import LASTING, OWN, forecast


def given(made, **settings):
    return for_market(made.frame(), made, MarketSettings(**settings))


@pytest.fixture
def made():
    return forecast(np.random.default_rng(0))


def test_units(made):
    assert given(made).equals(made.frame())
    for unit, hourly, first in (
        ("MWh", False, 0.02),
        ("kW", False, 40),
        ("kW", True, 40),
        ("MWh", True, 0.04),
    ):
        rows = given(made, unit=unit, hourly=hourly)
        assert (rows["forecast"][0], rows["unit"][0]) == (pytest.approx(first), unit)
        assert 0.9 * first < rows["q10"][0] < first < rows["q90"][0] < 1.1 * first


def test_an_hours_band_is_that_of_its_sum(made):
    rows = given(made, hourly=True, series="feeder=A")
    assert len(rows) == 24
    np.testing.assert_allclose(
        rows["q90"] - rows["forecast"], 1.2816 * np.hypot(OWN * 2**0.5, 2 * LASTING), rtol=0.04
    )


@pytest.mark.parametrize(("day", "periods"), [(date(2024, 3, 31), 46), (date(2024, 10, 27), 50)])
def test_settlement_periods_count_through_a_clock_change(day, periods):
    made = forecast(np.random.default_rng(0), day_number(day))
    for hourly in (False, True):
        rows = given(made, local_time=True, hourly=hourly, series=["total"])
        assert rows["settlement_period"].to_list() == list(range(1, periods // (1 + hourly) + 1))
        assert rows["settlement_date"].unique().to_list() == [day]
        assert rows["local_time"].str.to_datetime("%FT%T%:z").equals(rows["timestamp"])
        assert rows["local_time"][0].startswith(f"{day}T00:00:00")
        assert rows["forecast"].sum() == pytest.approx(made.load[0].sum())


def test_an_hour_that_has_begun_is_left_out(made):
    rows = given(made.from_slot(made.slots[25]), hourly=True, local_time=True, series="total")
    assert rows["settlement_period"].to_list() == list(range(14, 25))
    assert given(made.from_slot(made.slots[47]), hourly=True, local_time=True).is_empty()


def test_a_backtests_columns_are_summed_and_a_gap_stays_a_gap(made):
    rows = made.frame().with_columns(
        actual=pl.Series([1, 3, None, 2] * 36, dtype=pl.Float64),
        estimated_share=pl.Series([1.0, 0, None, 0] * 36),
    )
    hourly = for_market(rows, made, MarketSettings(hourly=True, unit="mwh"))
    assert hourly["actual"][:2].to_list() == [0.004, None]
    assert hourly["estimated_share"][:2].to_list() == [pytest.approx(0.25), None]


def test_series_are_chosen_by_name_or_level(made):
    assert set(given(made, series=["feeder"])["series"]) == {"feeder=A", "feeder=B"}
    with pytest.raises(SettingError, match="no series 'feeder=C'"):
        require_series(["total", "feeder=A"], MarketSettings(series=["total", "feeder=C"]))


def test_a_band_that_ends_at_zero_still_does_by_the_hour(made):
    made = replace(made, quantiles=np.array([0 * made.load, made.quantiles[1]]))
    assert (given(made, hourly=True)["q10"] == 0).all()
