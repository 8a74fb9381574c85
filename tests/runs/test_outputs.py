"""Levels, summaries and causes, through the commands and the archive."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin import ForecastSettings
from loadkin.api.forecast import forecast_run
from loadkin.api.forecasts import forecast_scores, forecasts, read_run
from loadkin.api.meters import register_meters
from loadkin.batch.archive.groupings import read_grouping
from loadkin.batch.archive.runs import current_run
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from tests.forecasting.town import FIRST_DAY, town

DAY = FIRST_DAY + 30
PLACE = town(32, meters=40)


def register(**more):
    feeders = np.arange(40) // 10
    levels = {"substation": [f"S{n // 2}" for n in feeders], "feeder": [f"F{n}" for n in feeders]}
    return pl.DataFrame({"meter_id": PLACE.meters, **levels, **more})


def test_levels_with_their_summary_and_causes_are_written_kept_and_scored(
    make_store, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    store = PLACE.store(make_store, readings=True, weather=True)
    register_meters(register(), store)
    pl.DataFrame({"series": ["feeder=F0", "feeder=F1"], "limit_kw": [1.0, 99.0]}).write_csv("ratings.csv")
    where, by = ("--store", store.location), ("--by", "substation", "feeder", "--ratings", "ratings.csv")

    def files(name):
        return [
            word for kind in ("out", "summary", "explain") for word in (f"--{kind}", f"{name}-{kind}.parquet")
        ]

    assert cli("forecast", *where, *by, "--day", day_date(DAY), *files("made")).code == 0
    assert cli("forecasts", *where, "--run", 1, *files("kept")).code == 0
    made = {kind: pl.read_parquet(f"made-{kind}.parquet") for kind in ("out", "summary", "explain")}
    for kind, rows in made.items():
        assert_frame_equal(pl.read_parquet(f"kept-{kind}.parquet"), rows, check_dtypes=False, abs_tol=1e-5)
    energy = made["out"].group_by(level=pl.col("series").str.extract("^([a-z]+)")).agg(pl.sum("forecast"))
    assert energy["forecast"].to_list() == pytest.approx([energy["forecast"][0]] * 3)
    np.testing.assert_allclose(
        made["explain"].drop("timestamp", "series").sum_horizontal(), made["out"]["forecast"]
    )
    chance = dict(made["summary"].select("series", "overload_chance").iter_rows())
    assert chance["feeder=F0"] > 0.95 > 0.05 > chance["feeder=F1"]

    span = "--from", day_date(DAY), "--to", day_date(DAY)
    assert cli("backtest", *where, *by, *span, *files("tested")[:4]).code == 0
    tested, scored = pl.read_parquet("tested-out.parquet"), forecast_scores(store)
    assert_frame_equal(tested.select(made["out"].columns), made["out"])
    assert "actual_peak_kw" in pl.read_parquet("tested-summary.parquet").columns
    error = (pl.col("forecast") - pl.col("actual")).abs().sum() / pl.sum("actual")
    expected = tested.group_by("series", maintain_order=True).agg(wape=100 * error)
    assert_frame_equal(scored.select("series", "wape"), expected)

    in_mwh = cli(
        "forecast", *where, *by[:3], "--day", day_date(DAY), "--unit", "mwh", "--series", "feeder=F2"
    )
    assert len(in_mwh.out.splitlines()) == 25
    assert len(forecasts(store)) == 1
    assert "two outputs" in cli("forecast", *where, "--out", "x.csv", "--explain", "./x.csv").err
    assert "two outputs" in cli("backtest", *where, *span, "--out", "x.csv", "--report", "x.csv").err


def test_each_day_of_a_horizon_is_for_the_meters_on_supply_then(make_store):
    store = PLACE.store(make_store, readings=True)
    register_meters(register(valid_to=[day_date(DAY)] * 10 + [None] * 30), store)
    result = forecast_run(store, ForecastSettings(by=["feeder"], horizon_days=2), day=day_date(DAY))
    assert result.rows.group_by("series", maintain_order=True).len()["len"].to_list() == [48, 24, 48, 48, 48]
    first, second = result.rows.filter(series="total")["forecast"].to_numpy().reshape(2, -1).sum(axis=1)
    assert second / first == pytest.approx(0.75, abs=0.03)
    assert_frame_equal(read_run(store, 1).rows, result.rows)
    assert len(read_run(store, 1).summary) == len(result.summary) == 9


def test_meters_that_turn_out_to_have_left_show_as_an_error(make_store):
    store = PLACE.store(make_store, readings=True)
    loadkin.forecast(store, day=day_date(DAY))
    register_meters(register(valid_to=[day_date(DAY - 1)] * 8 + [None] * 32), store)
    assert forecast_scores(store).filter(series="total")["bias"].item() == pytest.approx(25, abs=4)


@pytest.mark.parametrize(("leavers", "scored"), [(5, 7), (8, 5)])
def test_the_few_homes_that_leavers_leave_behind_are_not_shown(make_store, leavers, scored):
    store = PLACE.store(make_store, readings=True)
    register_meters(register(), store)
    loadkin.forecast(store, ForecastSettings(by=["substation", "feeder"], model="simple"), day=day_date(DAY))
    register_meters(register(valid_to=[day_date(DAY - 1)] * leavers + [None] * (40 - leavers)), store)
    series = set(forecast_scores(store)["series"])
    assert len(series) == scored
    # With two homes left on F0, its substation less F1 would show them too.
    assert series >= {"total", "substation=S0", "substation=S1", "feeder=F2", "feeder=F3"}


def test_meters_that_turn_out_to_have_joined_show_as_an_error(make_store):
    place = PLACE.copy()
    place.kwh[:8, : place.columns(DAY).start] = np.nan
    store = place.store(make_store, readings=True)
    loadkin.forecast(store, day=day_date(DAY))
    register_meters(register(valid_from=[day_date(DAY)] * 8 + [None] * 32), store)
    assert forecast_scores(store).filter(series="total")["bias"].item() == pytest.approx(-20, abs=4)


def test_erasure_takes_a_meter_from_the_grouping_and_leaves_the_forecast(make_store):
    store = PLACE.store(make_store, readings=True)
    given = loadkin.forecast(store, day=day_date(DAY), groups=PLACE.halves.table)
    before = forecast_scores(store)
    loadkin.forget(store, ["m007"])
    assert sorted(read_grouping(store, current_run(store).grouping).meters) == [
        m for m in PLACE.meters if m != "m007"
    ]
    assert_frame_equal(forecasts(store, run=1), given)
    assert forecast_scores(store)["wape"].to_list() == pytest.approx(before["wape"].to_list(), abs=1)


def test_a_store_of_substations_has_a_series_for_each_until_one_is_erased(tmp_path):
    place, store = (
        town(20, meters=3),
        Store.create(tmp_path / "store", "Europe/London", "1h", aggregates=True),
    )
    store.readings.append([place.readings.panel.runs(0)])
    assert loadkin.forecast(store)["series"].unique(maintain_order=True).to_list() == ["total", *place.meters]
    loadkin.forget(store, ["m001"])
    assert forecasts(store, run=1)["series"].unique(maintain_order=True).to_list() == [
        "total",
        "m000",
        "m002",
    ]
    assert forecast_scores(store).is_empty()


def test_the_stores_location_is_used_unless_another_is_given(tmp_path):
    south, given = (-33.9, 151.2), []
    for name, place, option in (
        ("a", south, None),
        ("b", None, south),
        ("c", (60, 10), south),
        ("d", None, None),
    ):
        store = Store.create(tmp_path / name, "Europe/London", "1h", place=place)
        store.readings.append([PLACE.readings.panel.runs(0)])
        given.append(loadkin.forecast(store, ForecastSettings(location=option), groups=PLACE.halves.table))
    assert [rows.equals(given[0]) for rows in given] == [True, True, True, False]
