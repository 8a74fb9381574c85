import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.meters.clock import day_date
from tests.forecasting.town import FIRST_DAY, town
from tests.loads import MONDAY, homes
from tests.runs.archive import latest_forecast

DAY = FIRST_DAY + 58
THREE = loadkin.ClusterSettings(clusters=3)
total = pl.col("series") == "total"


def test_changing_the_future_leaves_past_forecasts_unchanged(make_store):
    place = town(heating=0.03)
    other = place.copy()
    other.kwh = np.vstack([other.kwh, np.full_like(other.kwh[:6], np.nan)])
    future = other.columns(DAY + 5, 7)
    other.kwh[:, future] = np.random.default_rng(1).random((36, 7 * 24))
    other.kwh[:4, future] = np.nan
    # The temperature at the midnight that ends a day is part of that day's weather.
    other.celsius[other.columns(DAY + 6).start + 1 :] += 10
    before, after = (
        loadkin.backtest(
            each.store(make_store, readings=True, weather=True), day_date(DAY), recluster_every=7
        )
        .forecasts.select("day", "timestamp", "series", "forecast", "q10", "q90")
        .partition_by("day")
        for each in (place, other)
    )
    assert_frame_equal(pl.concat(before[:6]), pl.concat(after[:6]), check_exact=True)
    assert not before[6].equals(after[6])


def test_a_backtest_gives_what_the_command_gave_on_the_day(make_store):
    place = town()
    tested = loadkin.backtest(place.store(make_store, readings=True), day_date(DAY), day_date(DAY)).forecasts
    place.kwh = place.kwh[:, : place.columns(DAY).start]
    store = place.store(make_store, readings=True)
    for _ in range(2):
        live = loadkin.forecast(store)
        assert_frame_equal(live, tested.select(live.columns))
    assert_frame_equal(latest_forecast(store).frame(), live)
    assert read_clustering(store).version == 1


@pytest.mark.parametrize("model", ["auto", "kwf"])
def test_scores_follow_their_definitions_and_quantiles_are_calibrated(make_store, model):
    place, settings = town(), loadkin.ForecastSettings(model=model, quantiles=[0.025, 0.5, 0.975])
    store = place.store(make_store, readings=True)
    result = loadkin.backtest(store, day_date(FIRST_DAY + 35), None, settings, THREE)
    rows = result.forecasts.filter(total)
    actual, error = place.total(FIRST_DAY + 35, 35), (rows["forecast"] - rows["actual"]).to_numpy()
    np.testing.assert_allclose(rows["actual"], actual, rtol=1e-5)
    np.testing.assert_allclose(rows["last_week"], place.total(FIRST_DAY + 28, 35), rtol=1e-5)

    ours, unclustered, last_week = result.scores.filter(total).iter_rows(named=True)
    assert [each["method"] for each in (ours, unclustered, last_week)] == [model, "unclustered", "last week"]
    assert ours["wape"] == pytest.approx(100 * np.abs(error).sum() / actual.sum(), rel=1e-5)
    assert ours["mape"] == pytest.approx(100 * np.abs(error / actual).mean(), rel=1e-5)
    assert ours["bias"] == pytest.approx(100 * error.sum() / actual.sum(), rel=1e-5)
    names = {"q02.5": 0.025, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q97.5": 0.975}
    misses, levels = actual[:, None] - rows.select(*names).to_numpy(), np.array(list(names.values()))
    pinball = np.where(misses > 0, levels * misses, (levels - 1) * misses).mean(axis=1).sum() / actual.sum()
    assert ours["pinball"] == pytest.approx(100 * pinball, rel=1e-4)
    assert ours["wape"] < 0.85 * last_week["wape"]
    assert 75 < ours["coverage"] < 86
    for name, level in names.items():
        assert (result.forecasts["actual"] < result.forecasts[name]).mean() == pytest.approx(level, abs=0.035)

    gains = result.by_clusters
    assert gains["clusters"][:2].to_list() == [1, 2]
    assert gains["wape"][0] == pytest.approx(gains["random_wape"][0], rel=1e-4)
    assert gains["wape"].to_numpy() == pytest.approx(ours["wape"], rel=0.15)


def test_the_unclustered_total_is_the_forecast_with_one_cluster(make_store):
    store = town().store(make_store, readings=True)
    three, one = (
        loadkin.backtest(store, day_date(DAY), day_date(DAY), None, settings).forecasts.filter(total)
        for settings in (THREE, loadkin.ClusterSettings(clusters=1))
    )
    np.testing.assert_allclose(three["unclustered"], one["forecast"], rtol=1e-4)


def test_gaps_in_the_actual_load_are_estimated_and_marked(make_store):
    place = town()
    truth = place.total(DAY)
    place.kwh[:6, place.columns(DAY)] = np.nan
    place.kwh[:, place.columns(DAY + 1)] = np.nan
    store = place.store(make_store, readings=True)
    result = loadkin.backtest(store, day_date(DAY), day_date(DAY + 1), None, THREE)
    partly, unknown = result.forecasts.filter(total).partition_by("day")
    assert partly["actual"].sum() == pytest.approx(truth.sum(), rel=0.02)
    assert partly["estimated_share"].mean() == pytest.approx(0.2, abs=0.02)
    assert any("of the actual load is an estimate for silent meters" in note for note in result.notes)
    assert any("not scored" in note for note in result.notes)
    assert unknown["actual"].is_null().all()
    assert result.scores["intervals"][0] == 24


def test_the_commands(cli, make_store, tmp_path):
    place = town(30)
    store, start = place.store(make_store, readings=True).location, day_date(FIRST_DAY + 27)
    groups = tmp_path / "groups.csv"
    pl.DataFrame({"meter_id": place.meters, "tariff": ["flat", "=1+1"] * 15}).write_csv(groups)

    done = cli(
        "forecast",
        "--store",
        store,
        "--groups",
        groups,
        "--quantiles",
        0.05,
        0.95,
        "--location",
        -33.9,
        151,
        "--extra-holidays",
        start,
    )
    rows = pl.read_csv(io.StringIO(done.out))
    assert rows.columns == ["timestamp", "series", "forecast", "q10", "q90", "q05", "q95"]
    assert rows["series"].unique(maintain_order=True).to_list() == ["total", "'=1+1", "flat"]
    assert rows["timestamp"][0] == "2024-02-07T00:00:00Z"
    assert "without temperature" in done.err

    out = tmp_path / "backtest.csv"
    done = cli("backtest", "--store", store, "--from", start, "--out", out, "--horizon-days", 2)
    assert all(
        word in done.out for word in ("wape", "last week", "unclustered", "random_wape", "3 of 3 days")
    )
    assert len(pl.read_csv(out).filter(total)) == 3 * 48
    done = cli("backtest", "--store", store, "--from", "2020-01-01", "--to", "2024-01-10", "--model", "kwf")
    assert len(pl.read_csv(io.StringIO(done.out), infer_schema=False).filter(total)) == 2 * 24
    assert "simple forecast" in done.err

    for words, message in (
        (["--from", "2030-01-01"], "the readings run from 2024-01-08 to 2024-02-06"),
        (["--from", "July"], "not a date"),
        (["--from", start, "--to", "2024-01-10"], "before it starts"),
    ):
        done = cli("backtest", "--store", store, *words)
        assert done.code == 1
        assert message in done.err
    assert "no readings" in cli("forecast", "--store", make_store().location).err


def test_a_stored_clustering_does_not_publish_its_last_few_meters(make_store):
    place = town(40)
    store = place.store(make_store, readings=True)
    loadkin.register_meters(
        pl.DataFrame({"meter_id": place.meters[4:], "valid_to": day_date(FIRST_DAY + 33)}), store
    )
    result = loadkin.backtest(store, day_date(FIRST_DAY + 31), recluster_every=0)
    assert result.forecasts["day"].max() == day_date(FIRST_DAY + 33)
    assert "On 6 of 9 days: Too few meters had reported for a forecast." in result.notes


def test_what_was_set_aside_on_many_days_is_one_note(make_store):
    store, panel = make_store(), homes(20, 24)
    panel.kwh[0, 17 * 48 + 5] = 16777.215
    panel.kwh[1:4, 20 * 48 : 21 * 48] = 0
    store.readings.append([panel.runs(0)])
    settings = loadkin.ForecastSettings(model="simple")
    notes = loadkin.backtest(store, day_date(MONDAY + 18), None, settings).notes
    (note,) = (note for note in notes if "set aside" in note)
    assert note.startswith("On 6 of 6 days")
