"""Only files that loadkin wrote are ever deleted."""

import os
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from loadkin.errors import StoreError
from loadkin.meters.store import Store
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


def test_upkeep_leaves_other_files_and_tables_alone(make_store):
    store = make_store()
    folder = Path(store.location)
    for precedence in range(2):
        store.readings.append([homes(5, 2).runs(precedence)])
    for name in ("readings/january.csv", "readings/old/a.parquet", "readings/b.parquet", "_scratch/a.csv"):
        put(folder / name)
    for table in ("sales", "weather"):
        for number in range(20):
            pl.DataFrame({"a": [number]}).write_delta(
                folder / table, mode="append" if number % 19 else "overwrite"
            )
    before = set(folder.rglob("*"))
    ours = set(folder.glob("readings/kwh-*"))

    store.compact(thorough=True)
    assert store.expire(timedelta(0)) == len(ours)
    assert before - set(folder.rglob("*")) == ours
    assert {path.parts[len(folder.parts)] for path in set(folder.rglob("*")) - before} == {"readings"}
