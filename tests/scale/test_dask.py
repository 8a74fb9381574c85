import os
import pickle
import signal
from dataclasses import replace

import pytest
from distributed import LocalCluster

import loadkin
from loadkin.batch.clustering import rounds
from loadkin.batch.population import executor
from loadkin.errors import SettingError, StoreError
from loadkin.meters.store import Store
from loadkin.meters.store.folder import folder_at
from loadkin.settings.clustering import ClusterSettings
from tests.loads import homes, with_churn

SETTINGS = ClusterSettings(clusters=6, chunk_size=30, super_consumers=12, warm_start=False)


def test_dask_workers_on_an_object_store_give_the_local_result_even_when_one_is_killed(
    bucket, make_store, monkeypatch
):
    local, remote = make_store(), Store.create(f"{bucket}/store", "Europe/London")
    for store in (local, remote):
        for _ in range(2):
            store.readings.append([with_churn(homes(300)).runs(0)])
    assert loadkin.compact(remote).merged == 4
    expected = loadkin.cluster(local, SETTINGS)["meter_id", "cluster"]

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        cluster.get_client() as client,
    ):
        settings = replace(SETTINGS, scheduler=cluster.scheduler_address)
        assert loadkin.cluster(remote.location, settings)["meter_id", "cluster"].equals(expected)
        victims, arrays = [min(client.run(os.getpid).values())], rounds.Pool.arrays

        def kill_after_a_chunk(result):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)
            return arrays(result)

        monkeypatch.setattr(rounds.Pool, "arrays", kill_after_a_chunk)
        assert loadkin.cluster(remote.location, settings)["meter_id", "cluster"].equals(expected)
        assert not victims
    assert loadkin.forecast(remote.location).equals(loadkin.forecast(local))
    assert any(file.name.startswith("sums") for file in folder_at(f"{remote.location}/_scratch").list())


def test_a_bad_scheduler_address_is_a_clear_error(cli, make_store):
    store = make_store()
    store.readings.append([homes(10, 8).runs(0)])
    assert (
        "Dask scheduler"
        in cli("cluster", "--store", store.location, "--scheduler", "nonsense://127.0.0.1").err
    )


def test_a_scheduler_without_workers_is_said_and_not_waited_for_for_ever(caplog, monkeypatch):
    monkeypatch.setattr(executor, "_CHECK_SECONDS", 0.01)
    with LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run = executor.executor(cluster.scheduler_address)
        monkeypatch.setattr(executor, "_PATIENCE_SECONDS", 0)
        with pytest.raises(SettingError, match="dask worker"):
            list(run(abs, [-1]))
        monkeypatch.setattr(executor, "_PATIENCE_SECONDS", 60)
        assert "has no workers" in caplog.text
        monkeypatch.setattr(executor.log, "warning", lambda *_: cluster.scale(1))
        assert list(run(abs, [-1, -2])) == [1, 2]


def test_a_worker_that_cannot_see_the_store_says_so(make_store, tmp_path):
    store = make_store()
    store.readings.append([homes(10, 8).runs(0)])
    sent = pickle.dumps(store.readings.snapshot())
    os.rename(store.location, tmp_path / "elsewhere")
    readings = pickle.loads(sent)
    with pytest.raises(StoreError, match="same path"):
        list(readings.panels(readings.span.start, readings.span.stop))
