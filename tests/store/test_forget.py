import unicodedata
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.errors import StoreError
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store, schemas
from loadkin.meters.store.schemas.service import JOINERS, REJECTED
from loadkin.meters.store.scrubbing import without_meters
from loadkin.meters.store.spec import IdColumn, IdList, IdText, TableSpec
from tests.loads import LONDON, homes, runs_of
from tests.store.helpers import SLOT, files_of, readings_of, traces

GONE = "Café-0007"


def test_no_file_holds_an_erased_household(make_store, cli):
    store, panel = make_store(), homes(30, 35)
    panel = Panel([GONE, *panel.meters[1:]], panel.first, panel.kwh)
    store.readings.append([panel.runs(0)], source=f"exports/{GONE}.csv")
    store.readings.commit(
        [runs_of([(GONE, panel.first, [1, 2], 1), ("R", panel.first, [1, 2], 1)], registers=True)]
    )
    store.readings.commit([runs_of([(GONE, panel.first, [9], 1)])])
    store.compact(thorough=True)
    loadkin.register_meters(pl.DataFrame({"meter_id": panel.meters, "feeder": "F1"}), store)
    loadkin.exclude(store, "2024-03-05", "2024-03-05", [GONE, panel.meters[1]])
    store.table(JOINERS).append(pl.DataFrame({"version": [0], "meter_id": [GONE]}))
    loadkin.cluster(store)
    traits = read_clustering(store).frame()
    loadkin.profiles(store, loadkin.ProfileSettings(trials=2))
    forecast = loadkin.forecast(store)
    rejected = pl.DataFrame({"message": ['{"meter_id": "Cafe\\u0301-0007"}', '{"meter_id": "Café-00071"}']})
    store.table(REJECTED).append(rejected[:1])
    store.scratch.save("job", {"meters": np.array([GONE])})
    others = {key: kwh for key, kwh in readings_of(store).items() if key[0] != GONE}
    # A rejected message has the ID in another spelling, and only a store of aggregates has it in a series.
    naming = {spec.name for spec in schemas.all_specs() if spec.meter_ids} - {"rejected", "run_series"}
    assert {path.parent.name for path in traces(store, GONE)} == {"readings", "_scratch", *naming}

    assert cli("forget", unicodedata.normalize("NFD", GONE), "--store", store.location).code == 0
    assert traces(store, "-0007") == []
    assert readings_of(store) == others
    assert pl.read_csv(cli("forecasts", "--run", 1, "--store", store.location).out.encode())[
        "forecast"
    ].to_list() == pytest.approx(forecast["forecast"].to_list())
    assert read_clustering(store).frame().equals(traits.remove(meter_id=GONE))
    assert len(loadkin.cluster(store)) == 29
    assert loadkin.verify(store).findings == []

    store.table(REJECTED).append(rejected)
    assert store.table(REJECTED).read()["message"].sort().to_list() == [
        "[erased]",
        "[erased]",
        rejected.item(1, 0),
    ]
    store.scratch.save("job", {"meters": np.array([GONE])})
    assert not store.scratch.has("job")


def test_a_store_of_aggregates_loses_the_erased_meters_series_and_keeps_the_total(tmp_path):
    store, panel = loadkin.init(tmp_path, "Europe/London", aggregates=True), homes(3, 35)
    store.readings.append([Panel([GONE, *panel.meters[1:]], panel.first, panel.kwh).runs(0)])
    ratings = pl.DataFrame({"series": [GONE], "limit_kw": [1.0]})
    rows = loadkin.forecast_run(store, loadkin.ForecastSettings(model="kwf"), ratings=ratings).rows
    loadkin.forecast_scores(store)
    assert "run_series" in {path.parent.name for path in traces(store, GONE)}
    loadkin.forget(store, GONE)
    assert traces(store, "-0007") == []
    assert loadkin.forecasts(store, run=1).equals(rows.filter(~pl.col("series").str.contains(GONE)))


def test_a_released_store_forgets_in_its_old_logs_too(format_1):
    store = Store.open(format_1())
    meter = pl.read_delta(f"{store.location}/joiners")["meter_id"][0]
    assert any("_delta_log" in path.parts for path in traces(store, f'"{meter}\\"'))
    loadkin.forget(store, meter)
    assert traces(store, meter) == []
    assert pl.read_delta(f"{store.location}/joiners").filter(meter_id=meter).is_empty()
    assert loadkin.verify(store).findings == []


def test_the_past_stays_out_and_the_next_occupant_is_taken(make_store):
    store, now = make_store(), LONDON.slot_at(now_micros())
    assert loadkin.forget(store, ["flat 1"]).unknown == ["flat 1"]
    rows = [("flat 1", now - 2, [1, 2, 3, np.nan, 5], 0), ("flat 2", now - 2, [1], 0)]
    tally = store.readings.append([runs_of(rows)])
    assert (tally.new, tally.erased) == (2, 3)
    assert store.readings.commit([runs_of(rows)]).dropped.erased == 3
    assert readings_of(store) == {("flat 1", now + 2): 5, ("flat 2", now - 2): 1}


def test_writes_that_are_under_way_do_not_bring_it_back(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.meters.store.staging._BUFFER_BYTES", 0)
    store = make_store()

    def batches(meter):
        yield runs_of([(meter, SLOT, [1], 0)])
        loadkin.forget(store.location, "first-home")
        yield runs_of([(meter, SLOT + 1, [1], 0)])

    with pytest.raises(StoreError, match="Nothing was stored"):
        store.readings.append(batches("first-home"))
    store.readings.append(batches("b"))
    write, pending = store.readings.files.write, ["second-home"]

    def erased_meanwhile(*given):
        if pending:
            loadkin.forget(store.location, pending.pop())
        return write(*given)

    monkeypatch.setattr(store.readings.files, "write", erased_meanwhile)
    store.readings.commit([runs_of([("second-home", SLOT, [1], 0), ("c", SLOT, [1], 0)])])
    assert {meter for meter, _ in readings_of(store)} == {"b", "c"}
    assert traces(store, "-home") == []


SPEC = TableSpec(
    "mixed",
    {
        "ids": pl.List(pl.String),
        "sizes": pl.List(pl.Int64),
        "labels": pl.List(pl.List(pl.Int64)),
        "note": pl.String,
    },
    (IdList("ids", ("sizes",), ("labels",), drop_emptied=True), IdText("note")),
)


def test_parallel_lists_stay_in_step():
    rows = pl.DataFrame(
        [
            (["a", "7", "b"], [1, 2, 3], [[4, 5, 6], [7, 8, 9]], "meter 7 is odd"),
            (["7"], [1], [[1]], None),
            (["7", "c"], [], None, "77 meters"),
            ([], None, [], None),
        ],
        SPEC.schema,
        orient="row",
    )
    assert without_meters(rows, SPEC, ["7"]).rows() == [
        (["a", "b"], [1, 3], [[4, 6], [7, 9]], "[erased]"),
        (["c"], [], None, "77 meters"),
        ([], None, [], None),
    ]


def test_a_register_entry_is_taken_again_only_from_the_erasure_on(make_store):
    store = make_store()
    spec = TableSpec("lets", {"id": pl.String, "since": pl.Date}, (IdColumn("id", since="since"),))
    loadkin.forget(store, "a")
    soon = date.today() + timedelta(days=2)
    store.table(spec).append(pl.DataFrame({"id": [*"aaab"], "since": [None, date(2020, 1, 1), soon, None]}))
    assert store.table(spec).read().rows() == [("a", soon), ("b", None)]


@pytest.mark.parametrize("spec", schemas.all_specs(), ids=lambda spec: spec.name)
def test_every_table_declares_its_columns_of_meter_ids(spec):
    texts = {name for name, kind in spec.schema.items() if kind in (pl.String, pl.List(pl.String))}
    assert {name for name in texts if "meter" in name} <= {holder.name for holder in spec.meter_ids} <= texts


def test_retention_leaves_no_older_reading_in_any_file(make_store, cli, later):
    store, today = make_store(), LONDON.day_of(LONDON.slot_at(now_micros()))
    panel = homes(4, 70, first_day=today - 70)
    totals = runs_of([("R", panel.first, [1, 2], 0)], registers=True)
    totals.wraps_at[:] = 100
    store.readings.commit([totals, runs_of([("R", LONDON.midnight(today - 5), [99, 1], 0)], registers=True)])
    for precedence in range(2):
        store.readings.append([panel.runs(precedence)])
    store.compact(thorough=True)
    before = readings_of(store)
    assert ",5," in cli("configure", "--store", store.location, "--keep-days", 5).out
    loadkin.compact(store)
    first = LONDON.midnight(today - 5)
    assert readings_of(store) == {key: kwh for key, kwh in before.items() if key[1] >= first}
    assert readings_of(store)["R", first] == 2
    assert pl.read_parquet(files_of(store))["start"].min() == LONDON.time(first)
    assert store.readings.append([panel.runs(3)]).expired == 4 * (first - panel.first)
    loadkin.undo(store, 2)
    later(days=1)
    loadkin.compact(store)
    assert pl.read_parquet(files_of(store))["start"].min() == LONDON.time(LONDON.midnight(today - 4))


@pytest.mark.parametrize("merged", [False, True])
def test_retention_hands_a_limit_on_to_a_register_that_was_silent_for_months(make_store, merged):
    store, today = make_store(), LONDON.day_of(LONDON.slot_at(now_micros()))
    for meter, days_ago, limit, totals in [
        ("silent", 200, 100, [1, 2]),
        ("silent", 40, None, [99, 1]),
        ("silent", 2, None, [99.5, 1]),
        ("swapped", 200, 100, [1, 2]),
        ("swapped", 40, 1000, [5, 6]),
        ("swapped", 39, None, [999, 1]),
        ("swapped", 2, None, [999.5, 1]),
    ]:
        runs = runs_of([(meter, LONDON.midnight(today - days_ago), totals, 0)], registers=True)
        runs.wraps_at[:] = limit
        store.readings.commit([runs])
    if merged:
        store.compact(thorough=True)
    before = readings_of(store)
    assert len(before) == 7
    for days in (100, 5):
        loadkin.configure(store, keep_days=days)
        store.expire()
        first = LONDON.midnight(today - days)
        assert readings_of(store) == {key: kwh for key, kwh in before.items() if key[1] >= first}
