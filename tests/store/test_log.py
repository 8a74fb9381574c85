"""The log is Delta Lake's, so other tools read it; and it is safe among writers."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from deltalake import DeltaTable

import loadkin
from loadkin.meters.store import DamageError, Store, TableSpec
from loadkin.meters.store.delta import log
from loadkin.meters.store.delta.checkpoints import checkpoint_name, decode_checkpoint
from loadkin.meters.store.failures import decoding
from loadkin.meters.store.folder import DiskFolder
from loadkin.meters.store.schemas.service import FEED
from tests.loads import LONDON, homes, runs_of
from tests.store.helpers import SLOT, files_of, readings_of


def age_log(store):
    for path in Path(store.location).glob("*/_delta_log/*"):
        os.utime(path, (0, 0))


@pytest.mark.parametrize("commits", [3, 23])
def test_other_tools_read_entries_and_checkpoints(make_store, monkeypatch, commits):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 5)
    monkeypatch.setattr("loadkin.meters.store.delta.cleanup.CHECKPOINT_EVERY", 5)
    store, panel = make_store(), homes(5, 3)
    for step in range(commits):
        store.readings.commit([panel.runs(step)], lambda _, step=step: {"offset": step})
        store.table(FEED).append(pl.DataFrame({"readings": [step]}))
    store.compact(thorough=True)
    age_log(store)
    store.expire(timedelta(0))
    assert Path(store.location, f"readings/_delta_log/{0:020}.json").exists() == (commits == 3)
    table = DeltaTable(f"{store.location}/readings")
    rows = pl.scan_delta(table).filter(pl.col("stop") > LONDON.time(panel.first))
    assert rows.select(pl.col("kwh").list.sum().sum()).collect().item() == pytest.approx(panel.kwh.sum())
    assert table.transaction_version("offset") == commits - 1
    assert sorted(pl.read_delta(f"{store.location}/feed")["readings"]) == list(range(commits))
    assert loadkin.verify(store.location).findings == []


def test_a_commit_touches_no_more_files_in_a_long_log(make_store, monkeypatch):
    store, touched = make_store(), []
    for method in ("read", "list", "write", "exists"):
        real = getattr(DiskFolder, method)
        monkeypatch.setattr(
            DiskFolder, method, lambda *a, m=method, real=real, **k: touched.append(m) or real(*a, **k)
        )
    costs = []
    for _ in range(230):
        touched.clear()
        store.readings.commit([], lambda mark: {"offset": (mark("offset") or 0) + 1})
        costs.append(list(touched))
    assert costs[1] == costs[-1]
    assert "list" not in costs[-1]


def test_opening_lists_no_log_and_still_sees_kept_files_and_lost_entries(make_store, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 10)
    store = make_store()
    while store.readings.log.version() < 26:
        store.readings.commit([runs_of([("a", SLOT + store.readings.log.version(), [1], 0)])])
        store.compact(thorough=True)
    with monkeypatch.context() as patch:
        patch.delattr(DiskFolder, "list")
        opened = Store.open(store.location)
    with store.readings.log.latest() as followed, opened.readings.log.latest() as loaded:
        assert followed.kept
        assert followed.removed
        assert (loaded.files, loaded.removed) == (followed.files, followed.removed)
        assert loaded.kept.keys() == followed.kept.keys()
    for path in Path(store.location, "readings/_delta_log").glob(f"{2:019}[23].*"):
        path.unlink()
    with pytest.raises(DamageError, match=r"22\.json is missing"):
        Store.open(store.location)


def test_a_writer_that_slept_while_the_log_expired_loses_no_commit(make_store, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 2)
    monkeypatch.setattr("loadkin.meters.store.delta.cleanup.CHECKPOINT_EVERY", 2)
    sleeper = make_store()
    store = Store.open(sleeper.location)
    for step in range(8):
        store.readings.commit([runs_of([("a", SLOT + step, [step], 0)])])
    age_log(store)
    store.expire()
    sleeper.readings.commit([runs_of([("b", SLOT, [1], 0)])])
    assert len(readings_of(store)) == 9


@pytest.mark.parametrize("change", ["delete", "optimize"])
def test_another_programs_change_hides_no_other_meter(make_store, change):
    store = make_store()
    store.readings.append([runs_of([(m, SLOT, [1, 2, 4], 0) for m in "rs"], registers=True)])
    store.readings.append([runs_of([("k", SLOT, [5], 0), ("k", SLOT + 2000, [6], 0)])])
    store.readings.append([runs_of([("k", SLOT, [7], 0)])])
    before, table = readings_of(store), DeltaTable(f"{store.location}/readings")
    if change == "delete":
        table.delete("meter_id = 'r'")
    else:
        table.optimize.compact()
    table.create_checkpoint()
    assert readings_of(store) == {
        key: kwh for key, kwh in before.items() if change != "delete" or key[0] != "r"
    }
    assert store.readings.revision() > 0
    assert not loadkin.imports(store)["undoable"].any()


def test_a_small_table_keeps_one_row_a_key_among_writers(make_store):
    location = make_store().location

    def write(writer):
        rows = (pl.DataFrame({"readings": [key], "late_seconds": [writer]}) for key in range(17))
        return sum(len(Store.open(location).table(FEED).append_new(row, ["readings"])) for row in rows)

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(write, range(2))) == 17
    store = Store.open(location)
    store.compact()
    store.expire(timedelta(0))
    assert len(files_of(store, "feed")) == 1
    store.table(FEED).delete(pl.col("readings") > 9)
    assert sorted(store.table(FEED).read()["readings"]) == list(range(10))


def test_a_table_gains_a_column(make_store):
    location = make_store().location
    Store.open(location).table(TableSpec("days", {"day": pl.Int64})).append(pl.DataFrame({"day": [1]}))
    table = Store.open(location).table(TableSpec("days", {"notes": pl.List(pl.String), "day": pl.Int64}))
    assert table.read(pl.col("notes").is_null()).rows() == [(None, 1)]
    table.append(pl.DataFrame({"day": [2], "notes": [["new"]]}))
    assert table.read().sort("day").rows() == [(None, 1), (["new"], 2)]
    assert pl.read_delta(f"{location}/days").sort("day").rows() == [(1, None), (2, ["new"])]


def test_no_flipped_bit_in_a_checkpoint_changes_what_it_says(make_store):
    """Parquet's own checksums leave out the footer, where a column's name decides what its rows mean."""
    store = make_store()
    store.readings.commit([runs_of([("a", 950_000, [1], 0)])], lambda _: {"offset": 7})
    store.readings.log.checkpoint()
    data = store.readings.log.entries.read(checkpoint_name(1))
    whole = decode_checkpoint(data, 1).whole()
    for place in range(len(data)):
        flipped = bytearray(data)
        flipped[place] ^= 0x01
        with suppress(DamageError):
            with decoding("checkpoint"):
                state = decode_checkpoint(bytes(flipped), 1)
            assert state.whole() == whole, place
