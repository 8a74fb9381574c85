from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl
from polars.testing import assert_frame_equal

import loadkin
from loadkin.batch.archive.runs import (
    FORECASTS,
    forecast_days,
    forecast_table,
    latest_forecast,
    read_forecasts,
    save_forecasts,
)
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.meters.store import Store
from loadkin.settings.forecasting import ForecastSettings
from tests.forecasting.town import FIRST_DAY, town
from tests.loads import homes

DAY = FIRST_DAY + 3


def made(store, day, kind="auto", **settings):
    place = town(6)
    result = Forecaster(store, ForecastSettings(**settings)).forecast(place.readings, place.halves, day)
    return replace(result, kind=kind)


def test_forecasts_come_back_as_they_were_stored(make_store):
    store = make_store(interval="1h")
    assert latest_forecast(store) is None
    forecasts = [made(store, DAY, horizon_days=2, quantiles=[0.01, 0.5]), made(store, DAY + 1)]
    assert save_forecasts(store, forecasts) == forecasts
    for stored, original in zip(read_forecasts(store, DAY, DAY + 2), forecasts, strict=True):
        assert_frame_equal(stored.frame(), original.frame(), check_exact=True)
        for name in ("day", "kind", "model", "origin", "series", "meters", "levels", "notes"):
            assert getattr(stored, name) == getattr(original, name)
    assert latest_forecast(store).day == DAY + 1
    assert forecast_days(store, "auto") == {DAY, DAY + 1}
    assert len(forecast_table(store, DAY, DAY + 1)) == 3 * 24


def test_a_day_and_kind_is_stored_once_whoever_writes(make_store):
    store = make_store(interval="1h")
    forecasts = [made(store, DAY), made(store, DAY), made(store, DAY, "kwf")]
    with ThreadPoolExecutor(3) as pool:
        written = pool.map(lambda _: save_forecasts(Store.open(store.location), forecasts), range(3))
    assert sum(map(len, written)) == 2
    rows = store.table(FORECASTS).read()
    assert rows.group_by("kind").agg(pl.len())["len"].to_list() == [3 * 24] * 2


def test_forecasts_of_own_groups_do_not_displace_those_of_clusters(make_store):
    store = make_store(interval="1h")
    for forecast in (
        made(store, DAY),
        made(store, DAY, "auto, own groups"),
        made(store, DAY + 1, "auto, own groups"),
    ):
        save_forecasts(store, [forecast])
    assert (latest_forecast(store).day, latest_forecast(store).kind) == (DAY, "auto")


def test_the_command_replaces_a_forecast_that_corrections_have_outdated(make_store, caplog):
    store, panel = make_store(), homes(15, 12)
    for scale in (1, 2, 2):
        store.readings.append([replace(panel, kwh=scale * panel.kwh).runs(scale)])
        with caplog.at_level("INFO", "loadkin"):
            fresh = loadkin.forecast(store)
    assert caplog.text.count("replaces") == 1
    assert latest_forecast(store).frame().equals(fresh)
    assert len(store.table(FORECASTS).read()) == len(fresh)


def test_a_trial_does_not_displace_the_kind_that_is_asked_for(make_store):
    store = make_store()
    store.readings.append([homes(15, 12).runs(0)])
    loadkin.forecast(store)
    loadkin.forecast(store, ForecastSettings(model="simple", data_delay="2d"))
    assert [latest_forecast(store, kind).model for kind in ("auto", "kwf", None)] == [
        "auto",
        "simple",
        "simple",
    ]


def test_a_note_about_some_days_of_a_horizon_names_them(make_store):
    place = town(45)
    store = place.store(make_store, weather=True)
    forecast = Forecaster(store, ForecastSettings(horizon_days=2)).forecast(
        place.readings, place.halves, FIRST_DAY + 44
    )
    assert [note[:20] for note in forecast.notes] == ["2024-02-21: Observed", "2024-02-22: Made wit"]
