"""The privacy minimum in a stored run's actual load, after the register has changed who was on supply."""

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.batch.evaluation.outcomes import outcome
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Panel
from tests.loads import LONDON, MONDAY, homes
from tests.runs.archive import forecast_days

DAY = MONDAY + 15


@pytest.mark.parametrize("own_groups", [False, True])
@pytest.mark.parametrize(("joiners", "counted"), [(7, 0), (10, 10)])
def test_joiners_count_in_the_total_only_if_they_reach_the_runs_minimum(
    make_store, own_groups, joiners, counted
):
    store, panel = make_store(), homes(40 + joiners, 16)
    old, new, today = panel.meters[:40], panel.meters[40:], LONDON.midnight(DAY)
    store.readings.append([Panel(old, panel.first, panel.kwh[:40]).runs(0)])
    if own_groups:
        groups = pl.DataFrame({"meter_id": old, "group": ["a", "b"] * 20})
        settings = loadkin.ForecastSettings(model="simple")
        run = loadkin.forecast_run(store, settings, day=day_date(DAY), groups=groups, min_group_size=10).run
    else:
        (run,) = forecast_days(store, [DAY], loadkin.ClusterSettings(clusters=2, min_cluster_size=10))
    store.readings.append([Panel(new, today, panel.kwh[40:, today - panel.first :]).runs(0)])
    loadkin.register_meters(pl.DataFrame({"meter_id": new, "valid_from": day_date(DAY)}), store)

    rows = outcome(store, [run])
    assert not rows["actual"].has_nulls()
    expected = panel.kwh[: 40 + counted, today - panel.first :].sum(axis=0)
    np.testing.assert_allclose(rows.filter(series="total")["actual"], expected, rtol=1e-5)


@pytest.mark.parametrize(("leavers", "scored"), [(0, {"total", "a", "b", "c"}), (3, {"total", "c"})])
def test_meters_that_read_zero_do_not_hide_the_homes_that_leavers_leave_behind(make_store, leavers, scored):
    store, panel = make_store(), homes(40, 16)
    panel.kwh[5:10] = 0
    store.readings.append([panel.runs(0)])
    groups = pl.DataFrame({"meter_id": panel.meters, "group": ["a"] * 10 + ["b"] * 10 + ["c"] * 20})
    settings = loadkin.ForecastSettings(model="simple")
    run = loadkin.forecast_run(store, settings, day=day_date(DAY), groups=groups).run
    if leavers:
        left = pl.DataFrame({"meter_id": panel.meters[:leavers], "valid_to": day_date(DAY - 1)})
        loadkin.register_meters(left, store)
    assert set(outcome(store, [run]).drop_nulls("actual")["series"]) == scored
