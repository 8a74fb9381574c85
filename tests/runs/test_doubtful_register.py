"""Register rows that are not checked as they come, as messages are not, and that are probably wrong."""

import json
from datetime import timedelta

import polars as pl
import pytest

import loadkin
from loadkin.api.forecast import forecast_run
from loadkin.errors import NotEnoughDataError
from loadkin.meters.portfolio.amend import add_entries
from loadkin.meters.portfolio.records import parse_record
from loadkin.settings.forecasting import DataLimits
from loadkin.streams.jobs.messages import forecast_messages
from tests.forecasting.town import town
from tests.runs.archive import latest_forecast


def send(store, meters, **fields):
    add_entries(store, [parse_record({"meter_id": meter, **fields}) for meter in meters])


def total_message(store):
    run = forecast_run(store, limits=DataLimits(allow_unsound=True)).run
    return json.loads(next(forecast_messages(run, latest_forecast(store), "auto"))[1])


@pytest.mark.parametrize("spelt", [lambda meter: int(meter[1:]), str.upper, lambda meter: f"site-{meter}-x"])
def test_homes_that_count_twice_make_a_run_unsound_until_their_rows_are_ended(make_store, spelt):
    place = town(20)
    store = place.store(make_store, readings=True)
    clean, misspelt = total_message(store), list(map(spelt, place.meters))
    send(store, misspelt)
    with pytest.raises(NotEnoughDataError, match="counted twice"):
        loadkin.forecast(store)
    doubled = total_message(store)
    assert (doubled["sound"], doubled["silent_share"]) == (False, pytest.approx(0.5, abs=0.05))
    assert "counted twice" in doubled["notes"][0]
    send(store, misspelt, valid_to="2000-01-01")
    mended = total_message(store)
    assert mended["sound"]
    assert mended["forecast"] == pytest.approx(clean["forecast"], rel=1e-3)


def test_joiners_with_ids_of_their_own_leave_a_run_sound(make_store):
    store = town(20).store(make_store, readings=True)
    send(store, ["m900", "n001"])
    message = total_message(store)
    assert message["sound"]
    assert message["silent_share"] > 0


def test_a_joiner_with_its_annual_use_in_wh_makes_a_run_unsound_until_it_is_corrected(make_store):
    store = town(20).store(make_store, readings=True)
    annual = 365 * sum(total_message(store)["forecast"]) / len(town(20).meters)
    send(store, ["new"], annual_kwh=1000 * annual)
    with pytest.raises(NotEnoughDataError, match="in Wh"):
        loadkin.forecast(store)
    send(store, ["new"], annual_kwh=3 * annual)
    assert total_message(store)["sound"]


def test_first_readings_overrule_an_annual_use_in_wh(make_store):
    store = town(20).store(make_store, readings=True)
    readings = loadkin.export(store)
    last_days = readings["timestamp"].max() - timedelta(days=2)
    joiner = readings.filter(pl.col("timestamp") > last_days, meter_id=readings["meter_id"][0])
    loadkin.import_readings(joiner.with_columns(meter_id=pl.lit("new")), store)
    without = sum(total_message(store)["forecast"])
    send(store, ["new"], annual_kwh=1000 * 365 * joiner["kwh"].sum() / 2)
    message = total_message(store)
    assert message["sound"]
    assert sum(message["forecast"]) == pytest.approx(without, rel=0.05)
