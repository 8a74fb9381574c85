"""Only files that loadkin wrote are ever deleted."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import loadkin
from loadkin.errors import StoreError
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED
from tests.loads import homes


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("the user's own")
    os.utime(path, (0, 0))
    return path


@pytest.mark.parametrize("name", ["readings/january.csv", "notes.txt", "weather/2024/a.csv"])
def test_no_store_is_made_among_other_files(tmp_path, name):
    put(tmp_path / name)
    with pytest.raises(StoreError, match="other files"):
        Store.create(tmp_path, "Europe/London")
    assert not (tmp_path / "readings/_delta_log").exists()


THEIRS = [
    "readings/january.csv",
    "readings/old/a.parquet",
    "readings/b.parquet",
    "readings/_delta_log/notes.txt",
    "rejected/part-00000-3c1552a0-2a94-4b60-8985-5895a85f3a54-c000.snappy.parquet",
    "_scratch/a.csv",
    "_scratch/model.npz",
]


@pytest.mark.parametrize("released", [False, True])
def test_nothing_touches_other_files_and_tables(make_store, format_1, later, released):
    folder = format_1() if released else Path(make_store().location)
    shutil.rmtree(folder / "feed", ignore_errors=True)
    for table in ("sales", "feed"):
        for number in range(3):
            pl.DataFrame({"a": [number]}).write_delta(folder / table, mode="overwrite")
    theirs = [put(folder / name) for name in THEIRS] + [
        *folder.glob("sales/**/*.*"),
        *folder.glob("feed/**/*.*"),
    ]
    before = {path: path.read_bytes() for path in theirs}

    store = Store.open(folder)
    for precedence in range(2):
        store.readings.append([homes(5, 2).runs(precedence)])
    store.compact(thorough=True)
    later(days=9)
    store.compact()
    assert store.expire(timedelta(0)) >= 2
    loadkin.forget(store, "M0001")
    assert loadkin.verify(store, repair=True).findings == []
    assert {path: path.read_bytes() for path in theirs} == before
    assert len(list(folder.glob("feed/_delta_log/*"))) == 3
    with pytest.raises(StoreError, match="Move the one that is there"):
        store.table(FEED).append(pl.DataFrame({"readings": [1]}))
