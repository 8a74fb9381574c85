import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin import ForecastSettings
from loadkin.api.forecasts import forecasts, make_default
from loadkin.batch.archive.groupings import read_grouping
from loadkin.batch.archive.lines import choose_default_line, default_line
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import current_run, list_runs, scored_runs
from loadkin.batch.archive.saving import differs_materially, save_runs
from loadkin.errors import SettingError
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import GROUPINGS, RUNS
from tests.loads import MONDAY, homes
from tests.runs.archive import drafts, forecast_days, latest_forecast

DAY = MONDAY + 10
PANEL = homes(15, 12)


@pytest.fixture
def store(make_store):
    store = make_store()
    store.readings.append([PANEL.runs(0)])
    return store


def halves(first):
    return pl.DataFrame({"meter_id": PANEL.meters, "group": ["a"] * first + ["b"] * (15 - first)})


def scaled(draft, factor):
    return replace(draft, forecast=replace(draft.forecast, load=factor * draft.forecast.load))


def test_a_run_comes_back_as_it_was_stored(store):
    assert current_run(store) is None
    (draft,) = drafts(store, [DAY], horizon_days=2, quantiles=[0.01, 0.5])
    made = replace(
        draft.forecast, causes={"usual": draft.forecast.load / 4, "sun": draft.forecast.load * 0.75}
    )
    (saved,) = save_runs(store, [replace(draft, forecast=made)])
    assert list_runs(store) == [saved.run]
    stored = read_forecast(store, saved.run)
    assert_frame_equal(stored.frame(), made.frame(), check_exact=True)
    for name in ("day", "model", "origin", "series", "meters", "levels", "notes", "trust", "names"):
        assert getattr(stored, name) == getattr(made, name)
    assert_frame_equal(stored.table(stored.causes), made.table(made.causes), rel_tol=1e-6)
    assert_frame_equal(
        read_forecast(store, saved.run, made.series[2:]).frame(),
        made.take([2, 3][: len(made.series) - 2]).frame(),
    )
    assert read_forecast(store, saved.run, ["absent"]).frame().is_empty()
    members = read_grouping(store, saved.run.grouping)
    assert dict(zip(members.meters, members.groups.labels, strict=True)) == dict(
        zip(draft.members.meters, draft.members.groups.labels, strict=True)
    )


def test_writers_at_once_store_each_run_once_and_number_them_in_turn(store):
    made = drafts(store, [DAY, DAY + 1])
    work = [made, made, drafts(store, [DAY], model="kwf")]
    with ThreadPoolExecutor(3) as pool:
        saved = [
            each
            for some in pool.map(lambda own: save_runs(Store.open(store.location), own), work)
            for each in some
        ]
    assert sum(each.new for each in saved) == 3
    assert [run.number for run in list_runs(store)] == [1, 2, 3]
    assert store.table(GROUPINGS).read()["meter_ids"].list.len().sum() == 15


def test_a_rerun_keeps_the_earlier_run_and_a_repeat_adds_nothing(store):
    given, times = [], []
    for turn, scale in enumerate((1, 1.2, 1.2, 1), 1):
        store.readings.append([replace(PANEL, kwh=scale * PANEL.kwh).runs(turn)])
        given.append(loadkin.forecast(store))
        times.append(datetime.now(UTC))
    listed = forecasts(store)
    assert listed["run"].to_list() == [1, 2, 3]
    assert listed["readings_version"].is_sorted()
    assert listed["readings_version"].n_unique() == 3
    for run, rows, time in zip((1, 2, 2, 3), given, times, strict=True):
        assert_frame_equal(forecasts(store, run=run), rows)
        assert forecasts(store, as_of=time)["run"].to_list() == [run]
    assert forecasts(store, as_of="2001-01-01T00:00:00+01:00").is_empty()


def test_a_crash_before_a_run_is_listed_leaves_no_run(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store.table(RUNS), "append_new", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            loadkin.forecast(store)
    assert list_runs(store) == []
    assert_frame_equal(loadkin.forecast(store), forecasts(store, run=1))


@pytest.mark.parametrize("plain_first", [True, False])
def test_no_trial_displaces_the_default_line(store, plain_first):
    if plain_first:
        loadkin.forecast(store)
    for trial in ({"model": "kwf"}, {"data_delay": "1d"}, {"quantiles": [0.5]}, {"line": "it's a trial"}):
        loadkin.forecast(store, ForecastSettings(**trial | {"training_days": 30}))
    for first in (5, 8):
        loadkin.forecast(store, groups=halves(first))
    plain = loadkin.forecast(store)
    assert forecasts(store)["line"].n_unique() == len(forecasts(store)) == 7
    assert default_line(store) == "auto"
    assert_frame_equal(latest_forecast(store).frame(), plain)


@pytest.mark.parametrize(
    ("line", "groups", "default"),
    [("pilot", halves(8), "auto"), ("desk, with margin", None, "desk, with margin")],
)
def test_a_trial_is_known_by_its_settings_whatever_its_name(store, line, groups, default):
    forecast_days(store, [DAY, DAY + 1], groups=groups, model="auto", line=line)
    loadkin.forecast(store, ForecastSettings(line="auto"))
    assert default_line(store) == default


def test_a_trial_of_a_day_far_ahead_does_not_displace_the_default_line(store):
    (first,) = loadkin.forecast(store)["timestamp"].dt.date().head(1)
    loadkin.forecast(store, ForecastSettings(quantiles=[0.5]), day=first + timedelta(days=12))
    assert default_line(store) == "auto"


def test_a_repeat_after_compaction_adds_nothing(store):
    store.readings.append([PANEL.runs(1)])
    loadkin.forecast(store)
    loadkin.compact(store)
    loadkin.forecast(store)
    assert len(forecasts(store)) == 1


def test_a_daily_line_with_options_stays_the_default_beside_a_plain_trial(store):
    forecast_days(store, [DAY, DAY + 1], model="auto", issue_time="10:00", data_delay="10h")
    loadkin.forecast(store)
    assert default_line(store) == "auto, at 10:00, delay 600min"
    make_default(store, "auto")
    assert default_line(store) == "auto"


def test_the_chosen_line_is_the_default_and_runs_with_its_settings_join_it(store):
    loadkin.forecast(store)
    before = datetime.now(UTC)
    choose_default_line(store, "desk")
    loadkin.forecast(store, ForecastSettings(model="kwf", data_delay="60min", line="desk"))
    store.readings.append([replace(PANEL, kwh=1.1 * PANEL.kwh).runs(1)])
    loadkin.forecast(store, ForecastSettings(model="kwf", data_delay="1h"))
    assert forecasts(store)["line"].to_list() == ["auto", "desk", "desk"]
    assert (current_run(store).number, current_run(store, as_of=before).number) == (3, 1)


def test_a_day_is_scored_on_the_last_run_by_its_issue_time_or_else_its_first(store):
    (run,), hour = forecast_days(store, [DAY]), timedelta(hours=1)

    def scored(*hours):
        runs = [replace(run, number=n, made_at=run.issue_at + late * hour) for n, late in enumerate(hours, 1)]
        return [each.number for each in scored_runs(runs)]

    assert (scored(-3, -1, 2), scored(1, 2), scored(-1, 0)) == ([2], [1], [2])


def test_only_a_material_change_is_worth_a_run_to_the_service(store):
    (draft,) = drafts(store, [DAY])
    saved = [save_runs(store, [scaled(draft, factor)], differs_materially)[0] for factor in (1, 1.005, 1.02)]
    assert [each.new for each in saved] == [True, False, True]
    np.testing.assert_allclose(latest_forecast(store).load, 1.02 * draft.forecast.load)


def test_the_command_lists_runs_and_gives_them_as_they_were(cli, store):
    where = "--store", store.location
    assert cli("forecasts", *where).out.startswith("run,line,day,made_at,model,")
    given = cli("forecast", *where, "--line", "=desk").out
    assert cli("forecasts", *where, "--run", 1).out == given
    listed = pl.read_csv(io.StringIO(cli("forecasts", *where, "--day", "2024-03-16").out))
    assert listed.select("run", "line", "day", "meters").rows() == [(1, "'=desk", "2024-03-16", 15)]
    assert len(cli("forecasts", *where, "--day", "tomorrow").out.splitlines()) == 1
    for words, message in (
        (["--run", 2], "no run 2"),
        (["--line", "other"], "It has '=desk'"),
        (["--as-of", "2024-03-16 10:00"], "with an offset"),
        (["--run", 1, "--day", "today"], "does not go with"),
    ):
        done = cli("forecasts", *where, *words)
        assert done.code == 1
        assert message in done.err


@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 501, "desk, intraday"])
def test_bad_names_of_lines_are_refused(name):
    with pytest.raises(SettingError):
        ForecastSettings(line=name)
