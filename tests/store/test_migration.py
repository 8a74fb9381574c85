import unicodedata
from itertools import count

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction

import loadkin
from loadkin.meters.buckets import buckets_of
from loadkin.meters.store import Store
from loadkin.meters.store.folder import DiskFolder
from tests.loads import runs_of
from tests.store.helpers import SLOT, readings_of


class Killed(BaseException):
    pass


def contents(folder):
    store = Store.open(folder)
    tables = {table.spec.name: table.read().drop("created_at", strict=False) for table in store.tables()}
    return readings_of(store), {name: sorted(map(str, rows.rows())) for name, rows in tables.items()}


def test_a_migration_that_dies_at_any_write_is_finished_by_the_next_open(format_1, monkeypatch):
    """After its death the process changes nothing more, as with kill -9. Each life gets one write further."""
    expected, folder, write, delete = contents(format_1()), format_1(), DiskFolder.write, DiskFolder.delete
    for deaths in count():
        left = [1 + deaths % 3]

        def mortal(method, left=left):
            def call(*given, **how):
                if left[0] <= 0:
                    raise Killed
                method(*given, **how)
                left[0] -= given[1].endswith((".json", ".parquet")) and "checkpoint" not in given[1]

            return call

        with monkeypatch.context() as patch:
            patch.setattr(DiskFolder, "write", mortal(write))
            patch.setattr(DiskFolder, "delete", mortal(delete))
            try:
                Store.open(folder)
                break
            except Killed:
                continue
    assert deaths > 6
    assert contents(folder) == expected
    assert loadkin.verify(folder).findings == []


def test_a_running_worker_of_format_1_can_read_but_not_write(format_1):
    """These are the library calls by which that release commits and deletes."""
    folder = format_1()
    readings, weather = DeltaTable(folder / "readings"), DeltaTable(folder / "weather")
    rows = pl.read_delta(weather)
    Store.open(folder)
    added = [AddAction("kwh-x.parquet", 1, {}, 0, True, "{}")]
    for table, write in [
        (readings, lambda: readings.create_write_transaction(added, "append", readings.schema())),
        (weather, lambda: write_deltalake(weather, rows.to_arrow(), mode="append")),
    ]:
        table.update_incremental()
        with pytest.raises(DeltaError, match="loadkinFormat2"):
            write()
        assert len(pl.read_delta(table.table_uri))
    closed = [log.parent for log in folder.glob("*/_delta_log")]
    assert {table.name for table in closed} >= {"clusterings", "segments", "runs", "register"}
    assert all(DeltaTable(table).protocol().writer_features == ["loadkinFormat2"] for table in closed)


def test_ids_that_format_1_stored_decomposed_become_the_composed_meter(format_1):
    folder, decomposed = format_1(), unicodedata.normalize("NFD", "Café-1")
    table = DeltaTable(folder / "readings")
    rows = pq.read_table(next(uri for uri in table.file_uris() if "kwh-" in uri)).slice(0, 1)
    rows = rows.set_column(0, rows.field(0), pa.array([decomposed]))
    rows = rows.set_column(1, rows.field(1), pa.array(buckets_of([decomposed])))
    pq.write_table(rows, path := folder / "readings" / f"kwh-20240303-{'1' * 32}.parquet")
    added = [AddAction(path.name, path.stat().st_size, {}, 0, True, "{}")]
    table.create_write_transaction(added, "append", table.schema())
    joiners = pl.read_delta(folder / "joiners").head(1).with_columns(meter_id=pl.lit(decomposed))
    joiners.write_delta(folder / "joiners", mode="append")

    store = Store.open(folder)
    assert set(loadkin.export(store, meters="Café-1")["meter_id"]) == {"Café-1"}
    assert "Café-1" in pl.read_delta(folder / "joiners")["meter_id"]
    store.readings.commit([runs_of([(decomposed, SLOT, [1], 0), ("Café-1", SLOT + 1, [2], 0)])])
    assert {meter for meter, _ in readings_of(store) if "Caf" in meter} == {"Café-1"}
