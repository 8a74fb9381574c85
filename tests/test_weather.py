"""Weather and other inputs in the store."""

import io
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.meters.weather import add_weather, read_inputs, read_weather

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)


def test_a_later_file_replaces_only_the_variables_that_it_has(make_store):
    store = make_store()
    for values in ({"celsius": 10.0}, {"ghi": 300.0, "ghi_offset_minutes": -30}, {"celsius": 11.0}):
        add_weather(store, pl.DataFrame({"timestamp": NOON, **values}))
    add_weather(store, pl.DataFrame({"timestamp": NOON, "issued_at": NOON - timedelta(1), "celsius": 9.0}))
    add_weather(
        store, pl.DataFrame({"timestamp": NOON, "station": "hill", "celsius": float("nan"), "cloud": 5})
    )
    rows = read_weather(store).select("station", "celsius", "ghi", "ghi_offset_minutes").rows()
    assert rows == [("", 9, None, None), ("", 11, 300, -30), ("hill", None, None, None)]


def test_exported_weather_comes_back_the_same(cli, make_store, tmp_path):
    store, other = make_store(), make_store()
    weather = loadkin.simulate(1, 3).weather().with_columns(station=pl.lit("=hill"), ghi_offset_minutes=-30)
    add_weather(store, pl.concat([weather, weather.with_columns(station=pl.lit("dale"))]))
    assert cli("export", "--weather", "--store", store.location, "--out", tmp_path / "all.csv").code == 0
    assert cli("weather", tmp_path / "all.csv", "--store", other.location, "--dry-run").code == 0
    assert read_weather(other).is_empty()
    assert cli("weather", tmp_path / "all.csv", "--store", other.location).code == 0
    assert_frame_equal(*(read_weather(each).drop("received_at") for each in (store, other)))
    day = cli("export", "--weather", "--store", store.location, "--from", "2025-01-07", "--to", "2025-01-07")
    assert len(pl.read_csv(io.StringIO(day.out))) == 2 * 24


def test_each_column_of_inputs_is_a_series_and_can_be_corrected(make_store):
    store, times = make_store(), [NOON, NOON + timedelta(hours=1)]
    loadkin.inputs(pl.DataFrame({"timestamp": times, "price": [0.1, 0.2], "school": [0, 1]}), store)
    loadkin.inputs(pl.DataFrame({"timestamp": times, "price": [0.1, 0.3]}), store)
    rows = read_inputs(store).select("name", "value").rows()
    assert rows == [("price", 0.1), ("price", 0.3), ("school", 0), ("school", 1)]


def test_weather_still_to_come_is_a_forecast_issued_now(make_store):
    store, now = make_store(), datetime.now(UTC).replace(microsecond=0)
    times = [now + timedelta(hours=hours) for hours in (-1, 1)]
    loadkin.weather(pl.DataFrame({"timestamp": times, "celsius": [3.0, 4.0]}), store)
    past, coming = read_weather(store)["issued_at"]
    assert past is None
    assert now <= coming < times[1]


def test_an_export_that_ends_before_it_starts_is_refused(make_store):
    with pytest.raises(loadkin.LoadkinError, match="before the first"):
        loadkin.export_weather(make_store(), start="2025-01-07", end="2025-01-06")
