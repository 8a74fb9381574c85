import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.errors import StoreError
from loadkin.meters import store as store_module
from loadkin.meters.panel import PanelReadings
from loadkin.meters.store import Store, TableSpec, segment_files, snapshot, upkeep
from tests.loads import LONDON, between, held, homes, runs_of, with_churn
from tests.store.helpers import SLOT, files_of


def test_blocks_and_buckets_give_each_meter_once_in_one_order(make_store, monkeypatch):
    monkeypatch.setattr(segment_files, "_ROW_GROUP_VALUES", 5000)
    store, panel = make_store(), with_churn(homes(40, 9))
    store.readings.append([panel.runs(0)])
    view = store.readings.snapshot()
    (whole,) = view.panels(panel.first, panel.stop)
    monkeypatch.setattr(snapshot, "_PANEL_VALUES", 2000)
    shares = [view.within(range(30_001)), pickle.loads(pickle.dumps(view.within(range(30_001, 65_536))))]
    blocks = [block for share in shares for block in share.panels(panel.first, panel.stop)]
    assert len(blocks) > 4
    assert [meter for block in blocks for meter in block.meters] == whole.meters
    np.testing.assert_array_equal(np.concatenate([block.kwh for block in blocks]), whole.kwh)
    assert held(view) == held(PanelReadings(LONDON, panel))
    assert [
        m for block in view.panels(panel.first, panel.stop, ["M0003", "absent"]) for m in block.meters
    ] == ["M0003"]


def test_a_failed_import_leaves_nothing(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.meters.store.staging._BUFFER_BYTES", 0)
    store = make_store()

    def batches():
        yield homes(3, 2).runs(0)
        assert files_of(store)
        raise OSError("the disk went away")

    with pytest.raises(OSError, match="went away"):
        store.readings.append(batches())
    store.readings.append([homes(3, 2).runs(0)], dry_run=True)
    assert not files_of(store)
    assert loadkin.export(store).is_empty()


def test_writers_and_compactions_at_once_lose_nothing(make_store):
    location = make_store().location

    def write(meter):
        table = Store.open(location).readings
        for step in range(8):
            table.commit([runs_of([(meter, SLOT + step, [step], 0)])])
            upkeep.compact_readings(table, thorough=True)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "abc"))
    assert held(Store.open(location).readings.snapshot()) == {
        (m, SLOT + s): s for m in "abc" for s in range(8)
    }


def test_a_commit_during_a_compaction_survives_it(make_store, monkeypatch):
    store, rewrite = make_store(), upkeep.rewrite
    for value in (1, 2):
        store.readings.commit([runs_of([("a", SLOT, [value], 0)])])

    def interrupted(*given):
        Store.open(store.location).readings.commit([runs_of([("a", SLOT, [3], 0)])])
        return rewrite(*given)

    monkeypatch.setattr(upkeep, "rewrite", interrupted)
    assert store.compact(thorough=True) == 2
    assert held(store.readings.snapshot()) == {("a", SLOT): 3}


def test_steady_commits_stay_a_few_files_and_old_ones_expire(make_store, later):
    store, panel = make_store(), homes(50, 2)
    for slot in range(panel.first, panel.first + 40):
        store.readings.commit([between(panel, slot, slot + 1).runs(slot)])
        store.compact()
        assert len(store.readings.snapshot().segments) < 8
    assert store.expire() == 0
    later(days=9)
    store.compact()
    assert store.expire(timedelta(0)) >= 40
    view = Store.open(store.location).readings.snapshot()
    assert len(files_of(store)) == len(view.segments)
    assert held(view) == held(PanelReadings(LONDON, panel).until(panel.first + 40))


def test_marks_commit_with_their_readings_or_not_at_all(make_store):
    table = make_store().readings
    table.commit([runs_of([("a", SLOT, [1], 0)])], lambda mark: {"offset": (mark("offset") or 0) + 7})

    def refuse(mark):
        raise StoreError(f"stale at {mark('offset')}")

    with pytest.raises(StoreError, match="stale at 7"):
        table.commit([runs_of([("a", SLOT, [2], 0)])], refuse)
    assert (table.mark("offset"), held(table.snapshot())) == (7, {("a", SLOT): 1})


def test_a_newer_format_is_refused(make_store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store_module, "FORMAT", store_module.FORMAT + 1)
        location = make_store().location
    with pytest.raises(StoreError, match="upgrade loadkin"):
        Store.open(location)


@pytest.mark.parametrize("name", ["with space", "100%25 é #1?"])
def test_any_folder_name_works(tmp_path, name):
    store = Store.create(tmp_path / name, "UTC")
    store.readings.commit([runs_of([("a", SLOT, [1], 0)])])
    store.table(spec := TableSpec("days", {"day": pl.Int64})).append(pl.DataFrame({"day": [1]}))
    again = Store.open(tmp_path / name)
    assert (held(again.readings.snapshot()), len(again.table(spec).read())) == ({("a", SLOT): 1}, 1)
    assert [path.name for path in tmp_path.iterdir()] == [name]
