from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import loadkin
from loadkin.errors import StoreError
from loadkin.meters.store import Store
from loadkin.meters.store.delta import log
from loadkin.meters.store.schemas.service import JOINERS
from tests.loads import runs_of
from tests.scale.conftest import bucket  # noqa: F401
from tests.store.helpers import SLOT, readings_of


def test_a_store_on_plain_http_is_written_corrected_repaired_and_copied(bucket, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 5)
    store = loadkin.init(f"{bucket}/a store", "Europe/London")

    def write(meter):
        for step in range(4):
            Store.open(store.location).readings.append([runs_of([(meter, SLOT + step, [step], 0)])])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "abc"))
    assert loadkin.imports(store)["import"].to_list() == list(range(1, 13))
    store.readings.append([runs_of([("a", SLOT, [9], 1)])])
    store.table(JOINERS).append(pl.DataFrame({"meter_id": ["b", "c"]}))
    loadkin.compact(store)
    loadkin.undo(store, 13)
    loadkin.forget(store, "c")
    expected = {(meter, SLOT + step): step for meter in "ab" for step in range(4)}
    assert readings_of(store) == expected
    assert store.table(JOINERS).read()["meter_id"].to_list() == ["b"]

    store.readings.log.folder.write(store.readings.snapshot().segments[0].path, b"cut short")
    assert len(store.damage()) == 1
    assert loadkin.verify(store.location, repair=True).sound
    assert readings_of(loadkin.backup(store, tmp_path / "copy")) == expected
    with pytest.raises(StoreError, match="other files"):
        loadkin.init(bucket, "UTC")
