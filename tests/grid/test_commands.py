"""The register, levels, summary and intraday update, as a user runs them."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.meters.clock import day_date
from loadkin.meters.panel import long_frame
from loadkin.meters.store import Store
from tests.forecasting.town import town

DAYS = 35


def rows_of(outcome):
    assert outcome.code == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out), schema_overrides={"series": pl.String})


def by_series(rows, column="forecast"):
    return {name: own[column].to_numpy() for (name,), own in rows.group_by("series")}


def register(place):
    homes = np.arange(len(place.meters))
    columns = {"substation": homes // 24, "feeder": homes // 12, "tariff": homes % 2}
    return pl.DataFrame({"meter_id": place.meters, **columns})


def test_levels_add_up_in_the_market_output_and_follow_a_move(cli, make_store):
    place = town(DAYS, 48, minutes=30)
    store = place.store(make_store, readings=True)
    loadkin.register_meters(register(place), store)
    words = ("forecast", "--store", store.location, "--by", "substation", "feeder", "tariff")
    rows = rows_of(cli(*words, "--hourly", "--unit", "MWh", "--local-time"))
    before = by_series(rows)
    assert rows["settlement_period"].max() == 24
    for whole, parts in {
        "total": ["tariff=0", "tariff=1"],
        "substation=0": ["feeder=0", "feeder=1"],
        "substation=1": ["feeder=2", "feeder=3"],
    }.items():
        np.testing.assert_allclose(before[whole], sum(before[part] for part in parts), rtol=1e-5)

    tomorrow = day_date(place.first_day + DAYS)
    loadkin.register_meters(
        pl.DataFrame({"meter_id": place.meters[:6], "valid_from": tomorrow, "feeder": 1}), store
    )
    after = by_series(rows_of(cli(*words, "--unit", "mwh")))
    for series, factor in {"total": 1, "feeder=0": 0.5, "feeder=1": 1.5, "feeder=2": 1}.items():
        assert after[series].sum() / before[series].sum() == pytest.approx(factor, rel=0.03)


def test_a_replay_gives_every_level(cli, make_store, tmp_path):
    place = town(3, 48)
    store = place.store(make_store)
    loadkin.register_meters(register(place), store)
    long_frame(place.readings.panel, place.clock).write_parquet(file := tmp_path / "readings.parquet")
    assert cli("replay", file, "--store", store.location, "--by", "substation", "feeder").code == 0
    last = by_series(rows_of(cli("forecasts", "--store", store.location, "--run", 3)))
    assert len(last) == 1 + 2 + 4
    np.testing.assert_allclose(last["substation=1"], last["feeder=2"] + last["feeder=3"], rtol=1e-5)


def test_a_clusterings_labels_serve_as_groups(cli, make_store, tmp_path):
    where = "--store", town(DAYS, 24).store(make_store, readings=True).location
    labels = tmp_path / "labels.csv"
    assert cli("cluster", *where, "--clusters", 2, "--out", labels).code == 0
    clusters, groups = (
        by_series(rows_of(cli("forecast", *where, *more))) for more in ((), ("--groups", labels))
    )
    assert groups.keys() == clusters.keys()
    for series, load in clusters.items():
        np.testing.assert_allclose(groups[series], load, rtol=1e-4)


def test_a_move_within_the_horizon_counts_from_its_day(make_store):
    place = town(DAYS, 24)
    store = place.store(make_store, readings=True)
    loadkin.register_meters(register(place), store)
    second = day_date(place.first_day + DAYS + 1)
    loadkin.register_meters(
        pl.DataFrame({"meter_id": place.meters[:6], "valid_from": second, "feeder": 1}), store
    )
    rows = loadkin.forecast(store, loadkin.ForecastSettings(by=["feeder"], horizon_days=2))
    first_day, second_day = by_series(rows)["feeder=0"].reshape(2, -1).sum(axis=1)
    assert second_day / first_day == pytest.approx(0.5, rel=0.05)


def test_four_zones_are_four_series(cli, tmp_path):
    place = town(DAYS, 4)
    store = Store.create(tmp_path / "zones", "Europe/London", "60min", aggregates=True)
    store.readings.append([place.readings.panel.runs(0)])
    assert set(rows_of(cli("forecast", "--store", store.location))["series"]) == {"total", *place.meters}


@pytest.mark.parametrize("days", [1, 3, 10])
def test_a_young_store_has_a_summary(make_store, days):
    place = town(days, 24)
    summary = loadkin.forecast_run(
        place.store(make_store, readings=True), groups=register(place)[:, [0, 2]]
    ).summary
    assert np.isfinite(summary.select(pl.selectors.float()).to_numpy()).all()
    assert summary.select(pl.col("energy").is_between("energy_q10", "energy_q90").all()).item()
    assert summary["energy"][0] == pytest.approx(place.total(place.first_day).sum(), rel=0.15)


def test_a_high_morning_raises_the_rest_of_the_day(cli, make_store):
    place = town(DAYS + 1, 48, minutes=30)
    today = place.first_day + DAYS
    noon = place.columns(today).start + 24
    morning = replace(place, kwh=place.kwh[:, :noon].copy())
    morning.kwh[:, -24:] *= 1.25
    store = morning.store(make_store, readings=True)
    loadkin.register_meters(register(place), store)
    words = ("forecast", "--store", store.location, "--by", "substation", "feeder", "--day", day_date(today))
    updated = by_series(rows_of(cli(*words)))
    assert updated["total"].sum() / place.total(today)[24:].sum() == pytest.approx(1.25, abs=0.07)
    np.testing.assert_allclose(updated["substation=0"], updated["feeder=0"] + updated["feeder=1"], rtol=1e-5)


def test_an_erased_household_does_not_come_back_with_the_register(make_store):
    place = town(2, 12)
    store = place.store(make_store, readings=True)
    loadkin.register_meters(register(place), store)
    loadkin.forget(store, place.meters[:1])
    changes = loadkin.register_meters(register(place), store)
    assert (changes.new, changes.unchanged, changes.erased) == (0, 11, 1)


def test_a_stored_run_is_given_in_the_markets_terms(cli, make_store):
    place = town(12, 48, minutes=30)
    store = place.store(make_store, readings=True)
    loadkin.register_meters(register(place), store)
    at, market = ("--store", store.location), ("--unit", "kW", "--local-time", "--series", "total", "3")
    made = rows_of(cli("forecast", *at, "--model", "simple", "--by", "substation", "feeder", *market))
    assert set(made["series"]) == {"total", "feeder=3"}
    assert rows_of(cli("forecasts", *at, "--run", "1", *market)).equals(made)
    assert "substation=1 or feeder=1" in cli("forecasts", *at, "--run", "1", "--series", "1").err
    assert "cannot be given --hourly" in cli("forecasts", *at, "--run", "1", "--hourly").err
    assert "need --run" in cli("forecasts", *at, "--unit", "kW").err


def test_a_backtest_scores_coarse_levels_first_and_sums_up_the_chosen_series(make_store):
    place = town(12, 48)
    store = place.store(make_store, readings=True)
    loadkin.register_meters(register(place), store)
    settings = loadkin.ForecastSettings(model="simple", by=["substation", "feeder"])
    market = loadkin.MarketSettings(series=["substation"])
    result = loadkin.backtest(
        store, day_date(place.first_day + 11), None, settings, summary=True, market=market
    )
    levels = result.scores["series"].str.extract("^([a-z]+)").unique(maintain_order=True)
    assert levels.to_list() == ["total", "substation", "feeder"]
    assert set(result.summary["series"]) == {"substation=0", "substation=1"}


def test_clusters_are_named_in_summaries_and_scores(make_store):
    place = town(16, 48)
    store, day = place.store(make_store, readings=True), day_date(place.first_day + 15)
    settings = loadkin.ForecastSettings(model="simple", days_ahead=1)
    result = loadkin.forecast_run(store, settings, day=day)
    assert result.forecast.names
    for table in (result.summary, loadkin.read_run(store, 1).summary, loadkin.forecast_scores(store)):
        assert dict(table.select("series", "name").rows()) == {"total": None, **result.forecast.names}
    tested = loadkin.backtest(store, day, day, settings, summary=True)
    assert tested.summary["name"].equals(tested.series["name"])


class Nameless:
    def hindcast(self, history, days):
        return history.weeks_before(history.load)[:, -days:]


@pytest.mark.parametrize(
    ("experts", "said"),
    [(Nameless(), "a list"), ([Nameless], "not classes"), ([Nameless()], "needs a `name`")],
)
def test_what_is_no_list_of_experts_is_refused(store, experts, said):
    with pytest.raises(loadkin.ExpertError, match=said):
        loadkin.forecast(store, experts=experts)


@pytest.mark.parametrize("chosen", [["new"], ["total", "feeder=0", "new"]])
def test_a_chosen_series_has_rows_on_the_days_on_which_it_exists(make_store, chosen):
    place = town(13, 48, minutes=30)
    store = place.store(make_store, readings=True)
    first, second = (day_date(place.first_day + day) for day in (11, 12))
    loadkin.register_meters(register(place), store)
    loadkin.register_meters(
        pl.DataFrame({"meter_id": place.meters[:12], "valid_from": second, "feeder": "new"}), store
    )
    settings = loadkin.ForecastSettings(model="simple", by=["feeder"], days_ahead=1)
    market = loadkin.MarketSettings(series=chosen, hourly=True, unit="MW", local_time=True)
    hours = {"feeder=new": 24} | ({"total": 48, "feeder=0": 24} if "total" in chosen else {})
    for rows in (
        loadkin.forecast(store, replace(settings, horizon_days=2), day=first, market=market),
        loadkin.backtest(store, first, second, settings, market=market).forecasts,
    ):
        assert dict(rows.group_by("series").len().rows()) == hours
    with pytest.raises(loadkin.LoadkinError, match="no series 'new'"):
        loadkin.backtest(store, first, first, settings, market=market)
