import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.batch.population import chunks
from tests.forecasting.town import town


def test_many_series_are_forecast_on_a_dask_cluster_as_they_are_here(make_store, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_METERS", 60)
    distributed = pytest.importorskip("distributed")
    place = town(20, meters=200)
    store = place.store(make_store, readings=True, weather=True)
    loadkin.exclude(store, "2024-01-20", "2024-01-20", place.meters[:30])
    groups = place.halves.table.with_columns(group="meter_id")
    here = loadkin.forecast_run(store, groups=groups, min_group_size=1)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        there = loadkin.forecast_run(
            store, groups=groups, min_group_size=1, scheduler=cluster.scheduler_address
        )
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) > 2
    assert_frame_equal(there.rows, here.rows, check_exact=True)
    assert there.run == here.run
