from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import loadkin
from benchmarks.portfolio import changes
from benchmarks.screening import Data, moved
from benchmarks.screening_faults import times
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import screened
from loadkin.meters.clock import day_date
from loadkin.meters.panel import long_frame
from tests.screening.homes import planted, simulated


def stored(make_store, readings):
    store = make_store()
    store.readings.append([readings.panel.runs(0)])
    return store


def test_real_homes_that_leave_and_join(shared):
    data = Data("london")
    found = changes(data, data.days(6)[1])
    assert moved(*found.pop("a fifth leave")) < 0.01
    for forecast, wanted in found.values():
        assert moved(forecast, wanted) < 0.03


def test_a_joiner_passes_smoothly_to_its_own_readings(make_store):
    readings = planted(simulated(meters=60), times(np.nan, 0.01, 26, 16))
    store, meter, start = stored(make_store, readings), readings.panel.meters[0], readings.span.stop - 16 * 48
    own = np.nanmean(readings.panel.kwh[0])
    first_day = day_date(readings.clock.day_of(start))
    row = {"meter_id": meter, "valid_from": first_day, "annual_kwh": float(4 * 365 * 48 * own)}
    loadkin.register_meters(pl.DataFrame([row]), store)
    recents = [read_recent(screened(store), start + 48 * days) for days in (0, 1, 3, 7, 16)]
    levels = [recent.profiles[recent.rows[meter]].mean() / own for recent in recents]
    assert levels == sorted(levels, reverse=True)
    assert (levels[0], levels[-1]) == pytest.approx((4, 1), rel=0.25)


def test_a_meter_on_supply_stays_however_long_it_is_silent(make_store):
    whole = simulated(meters=60, days=100)
    store = stored(make_store, planted(whole, times(np.nan, 0.2, 70)))
    assert len(read_recent(screened(store), whole.span.stop).meters) == 48
    loadkin.register_meters(pl.DataFrame({"meter_id": whole.panel.meters}), store)
    recent = read_recent(screened(store), whole.span.stop)
    assert (len(recent.meters), len(recent.silent)) == (60, 12)
    assert 48 * recent.profiles.mean(axis=1).sum() == pytest.approx(
        whole.panel.kwh[:, -672:].sum() / 14, 0.06
    )


def test_without_a_register_the_share_of_silent_meters_is_said(make_store, cli):
    readings = planted(simulated(meters=60), times(np.nan, 0.2, 5))
    store = stored(make_store, readings).location
    assert (
        "of the load is estimated for meters that have gone silent (12)"
        in cli("forecast", "--store", store).err
    )
    day = day_date(readings.clock.day_of(readings.span.stop)) - timedelta(days=1)
    done = cli("backtest", "--store", store, "--from", day)
    assert "of the actual load is an estimate for silent meters" in done.err + done.out


@pytest.mark.parametrize(("size", "wanted"), [(1, 1), (4, 4 / 1.25)])
def test_joiners_tell_of_unseen_seasons_unless_they_are_of_another_size(make_store, size, wanted):
    """The store has seen only a season in which homes use a quarter more than their mean."""
    readings = simulated(meters=60)
    store, day = stored(make_store, readings), day_date(readings.clock.day_of(readings.span.stop))
    now = readings.panel.kwh[:, -672:].mean()
    joiners = pl.DataFrame({"meter_id": [f"new{n}" for n in range(100)], "valid_from": day})
    loadkin.register_meters(joiners.with_columns(annual_kwh=float(size * 365 * 48 * now / 1.25)), store)
    recent = read_recent(screened(store), readings.span.stop)
    assert recent.profiles[recent.unread].mean() / now == pytest.approx(wanted, rel=0.09)


def test_a_register_that_sends_only_false_zeros_has_not_reported(make_store):
    readings = simulated(meters=8)
    totals = np.abs(readings.panel.kwh).cumsum(axis=1)
    totals[:2, -20 * 48 :] = 0
    rows = long_frame(replace(readings.panel, kwh=totals), readings.clock)
    store = make_store()
    loadkin.import_readings(rows, store, loadkin.ReadSettings(cumulative=True))
    recent = read_recent(screened(store), readings.span.stop - 1)
    assert (recent.reported_share, len(recent.silent)) == (0.75, 2)
