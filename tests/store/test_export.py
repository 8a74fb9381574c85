import io
import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.meters.output import write_csv
from loadkin.meters.panel import Panel
from tests.loads import runs_of
from tests.store.helpers import SLOT


def test_the_csv_kernel_writes_what_polars_does(make_store, tmp_path):
    store, rng = make_store(), np.random.default_rng(0)
    meters = ["plain", "a,b", 'say "hi"', "=1+1", "-1,2", "Café", "007"]
    kwh = (rng.normal(size=(7, 3000)) * 10.0 ** rng.integers(-9, 9, (7, 3000))).astype(np.float32)
    kwh[:, :6], kwh[rng.random(kwh.shape) < 0.1] = [0, -0.0, 1, 1e-5, 1e30, -1.2345678e-30], np.nan
    store.readings.append([Panel(meters, SLOT, kwh).runs(0)])
    command = "from loadkin.cli import main; import sys; main(); sys.exit('polars' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", command, "export", "--store", store.location, "--out", tmp_path / "a.csv"],
        check=True,
    )
    write_csv([loadkin.export(store)], expected := io.BytesIO())
    assert (tmp_path / "a.csv").read_bytes().splitlines() == expected.getvalue().splitlines()


@pytest.fixture
def mixed(make_store):
    """A meter with a gap and a correction, and a register."""
    store = make_store()
    store.readings.append([runs_of([("gap", SLOT, [1, np.nan, 9], 0)])])
    store.readings.commit(
        [runs_of([("gap", SLOT + 2, [2], 1)]), runs_of([("total", SLOT, [5, 6, 6.5], 0)], True)]
    )
    return store


def test_polars_and_duckdb_sum_resolved_readings(mixed):
    readings = loadkin.scan(mixed)
    mixed.readings.append([runs_of([("later", SLOT, [1], 0)])])
    expected = [("gap", 3), ("total", 1.5)]
    assert readings.group_by("meter_id").agg(pl.sum("kwh")).sort("meter_id").collect().rows() == expected
    assert (
        duckdb.sql("select meter_id, sum(kwh) from readings group by all order by all").fetchall() == expected
    )
    assert duckdb.sql("select count(*) from readings where meter_id = 'gap' and kwh > 1").fetchall() == [(1,)]


def test_a_lazy_frame_answers_like_an_eager_one(mixed):
    for query in [
        lambda rows: rows.filter(pl.col("kwh") > 0.7).select("meter_id"),
        lambda rows: rows.head(3),
        lambda rows: rows.filter(meter_id="total").head(1),
        lambda rows: rows.head(3).filter(meter_id="total"),
        lambda rows: rows.select(pl.len()),
    ]:
        assert query(loadkin.scan(mixed)).collect().equals(query(loadkin.export(mixed)))
    assert loadkin.scan(mixed, meters="gap").collect().equals(loadkin.export(mixed, meters="gap"))
    assert loadkin.scan(mixed, end="2000-01-01").collect().is_empty()


def test_days_in_the_wrong_order_are_refused(make_store, cli):
    outcome = cli("export", "--store", make_store().location, "--from", "2024-03-02", "--to", "2024-03-01")
    assert (outcome.code, outcome.out, "is before the first" in outcome.err) == (1, "", True)
