from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.api.forecasts import forecast_scores
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.evaluation.outcomes import Outcomes
from loadkin.batch.evaluation.scores import scores
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.errors import StoreError
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from tests.loads import LONDON, MONDAY, between, homes, with_churn
from tests.runs.archive import THREE, forecast_days

DAY = MONDAY + 21


def add(store, panel):
    store.readings.append([panel.runs(now_micros())])


def of_day(panel, day):
    return between(panel, LONDON.midnight(day), LONDON.midnight(day + 1)).kwh


def column(rows, name, day=DAY, series="total"):
    return rows.filter(day=day_date(day), series=series)[name].to_numpy()


@pytest.fixture
def forecasted(make_store):
    store, panel = make_store(), homes(30, 22)
    add(store, panel)
    forecast_days(store, [DAY])
    return store, panel


def test_each_series_is_the_sum_of_its_meters(forecasted):
    store, panel = forecasted
    rows, labels = Outcomes(store, 7).update(), read_clustering(store).labels_of(panel.meters)
    for series, members in {"total": labels >= 0, **{str(k): labels == k for k in set(labels)}}.items():
        for name, day in (("actual", DAY), ("last_week", DAY - 7)):
            expected = of_day(panel, day)[members].sum(axis=0)
            np.testing.assert_allclose(column(rows, name, series=series), expected, rtol=1e-5)


def test_it_agrees_with_the_backtest_through_gaps_joiners_leavers_and_a_clock_change(make_store):
    store, days = make_store(), range(MONDAY + 26, MONDAY + 30)
    add(store, with_churn(homes(60, 30)))
    forecast_days(store, days)
    settings = loadkin.ForecastSettings(model="simple")
    tested = loadkin.backtest(store, day_date(days[0]), None, settings, THREE, recluster_every=0).forecasts
    rows, shown = Outcomes(store, 7).update(), ["timestamp", "series", "forecast", "actual"]
    assert len(column(rows, "actual", MONDAY + 27)) == 46
    assert_frame_equal(rows.select(shown), tested.select(shown), rel_tol=1e-5)


def test_last_week_follows_the_local_clock(make_store):
    store, panel, monday = make_store(), homes(30, 29), MONDAY + 28
    add(store, panel)
    forecast_days(store, [monday])
    expected = of_day(panel, monday - 7).sum(axis=0)
    np.testing.assert_allclose(column(Outcomes(store, 7).update(), "last_week", monday), expected, rtol=1e-5)


def test_what_has_not_arrived_is_unknown_and_then_is_filled_in(make_store):
    store, panel, noon = make_store(), homes(30, 22), LONDON.midnight(DAY) + 24
    add(store, between(panel, panel.first, noon))
    forecast_days(store, [DAY])
    outcomes = Outcomes(store, 7)
    assert np.isnan(column(outcomes.update(), "actual")).tolist() == [False] * 24 + [True] * 24
    add(store, between(panel, noon, panel.stop))
    np.testing.assert_allclose(column(outcomes.update(), "actual"), of_day(panel, DAY).sum(axis=0), rtol=1e-5)


def test_a_correction_reaches_a_day_that_was_summed_by_another_process(forecasted):
    store, panel = forecasted
    before = column(Outcomes(store, 7).update(), "actual")
    add(store, Panel(panel.meters[:1], LONDON.midnight(DAY), of_day(panel, DAY)[:1] + 1))
    np.testing.assert_allclose(column(Outcomes(store, 7).update(), "actual"), before + 1, rtol=1e-5)


def test_later_meters_and_later_clusterings_change_no_past_day(forecasted):
    store, panel = forecasted
    before = Outcomes(store, 7).update()
    add(store, replace(panel, meters=[f"new {meter}" for meter in panel.meters]))
    cluster_store(store, replace(THREE, clusters=2))
    assert_frame_equal(Outcomes(store, 7).update(), before, rel_tol=1e-5)


def test_a_short_time_leaves_old_days_for_later_and_sums_are_shared(make_store):
    store = make_store()
    add(store, homes(30, 21))
    forecast_days(store, range(DAY - 5, DAY + 1))
    hurried, left = Outcomes(store, 7), []
    for _ in range(4):
        rows = hurried.update(seconds=0)
        left.append(hurried.unsummed)
    assert left == [3, 2, 1, 0]
    assert_frame_equal(Outcomes(store, 7).update(seconds=0), rows)
    assert Outcomes(store, 2).update()["day"].n_unique() == 3


def test_every_line_is_scored_on_its_own_groups(forecasted):
    store, panel = forecasted
    for first in (10, 20):
        groups = pl.DataFrame({"meter_id": panel.meters, "group": ["a"] * first + ["b"] * (30 - first)})
        (run,) = forecast_days(store, [DAY], groups=groups)
        actual = column(Outcomes(store, 7, run.line).update(), "actual", series="a")
        np.testing.assert_allclose(actual, of_day(panel, DAY)[:first].sum(axis=0), rtol=1e-5)
    totals = forecast_scores(store).filter(series="total")
    assert totals["line"].n_unique() == 3
    assert totals["wape"].is_between(1, 50).all()
    assert Outcomes(store, 7).update()["run"].unique().to_list() == [1]


def test_a_day_that_is_mostly_estimated_is_not_scored(make_store):
    store, panel = make_store(), homes(30, 23)
    panel.kwh[6:, LONDON.midnight(DAY) - panel.first :][:, :48] = np.nan
    add(store, panel)
    forecast_days(store, [DAY, DAY + 1])
    rows = Outcomes(store, 7).update()
    assert column(rows, "estimated_share").mean() > 0.6
    assert scores(rows.filter(series="total"), "day")["day"].to_list() == [day_date(DAY + 1)]


def test_scores_by_hand():
    rows = pl.DataFrame(
        {
            "day": [date(2024, 1, 1)] * 3 + [date(2024, 1, 2)],
            "forecast": [11.0, -8, 99, 1],
            "q10": [9.0, -9, 0, 0],
            "q90": [12.0, -7, 0, 2],
            "actual": [10.0, -10, None, 0],
            "last_week": [15.0, None, 1, 1],
        }
    )
    assert scores(rows, "day").drop("day").rows() == [(0.15, 0.15, 0.5, 0.5, 2), (None, None, 1.0, None, 1)]


def test_a_run_whose_numbers_were_lost_says_so_and_can_be_made_again(forecasted):
    store, _ = forecasted
    for path in Path(store.location, "run_series").glob("*.parquet"):
        path.write_bytes(path.read_bytes()[:100])
    loadkin.verify(store, repair=True)
    with pytest.raises(StoreError, match="run 1 were lost"):
        loadkin.read_run(store, 1)
    assert forecast_scores(store).is_empty()
    (again,) = forecast_days(store, [DAY])
    assert again.number == 2
    assert len(loadkin.read_run(store, 2).rows) == 4 * 48
