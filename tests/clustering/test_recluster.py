import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.clustering import rounds
from loadkin.batch.clustering.identity import match_labels
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.clustering.second_stage import SecondStage
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import screened
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import Clock
from loadkin.meters.panel import PanelReadings
from loadkin.settings.clustering import ClusterSettings
from tests.loads import LONDON, homes, with_churn

THREE = ClusterSettings(clusters=3)


def clustered(panel, settings=THREE, clock=LONDON, **more):
    return recluster(PanelReadings(clock, panel), panel.stop, settings, **more)


def recovery(clustering):
    kinds = np.array([int(meter[1:]) % 3 for meter in clustering.meters])
    return adjusted_rand_score(kinds[~clustering.placed], clustering.labels[~clustering.placed])


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"method": "pam"},
        {"features": "wavelets", "energies": "relative", "screening": False},
        {"features": "wavelets", "blocks": "whole", "method": "pam"},
        {"features": "wavelets", "chunk_size": 30, "super_consumers": 9},
        {"features": "load", "blocks": "whole"},
        {"features": "both"},
        {"chunk_size": 30, "super_consumers": 9},
        {"chunk_size": 20, "super_consumers": 6, "strategy": 2},
    ],
    ids=str,
)
def test_planted_kinds_are_found(change):
    clustering = clustered(with_churn(homes(180)), replace(THREE, **change))
    assert recovery(clustering) > 0.95


@pytest.mark.parametrize("minutes", [15, 60])
def test_other_intervals(minutes):
    clock = Clock("Australia/Sydney", minutes)
    assert recovery(clustered(homes(clock=clock), clock=clock)) == 1


def test_every_active_meter_is_in_a_large_enough_cluster(make_store, caplog):
    panel = homes(43)
    panel.kwh[0], panel.kwh[1], panel.kwh[2, :-30], panel.kwh[3, 48:] = 0, 0.25, np.nan, np.nan
    panel.kwh[4] = np.random.default_rng(0).random(panel.kwh.shape[1]) > 0.99
    store = make_store()
    store.readings.append([panel.runs(0)])
    clusters = loadkin.cluster(store, ClusterSettings(clusters=15))
    assert clusters["meter_id"].to_list() == panel.meters[:3] + panel.meters[4:]
    assert clusters["placed_without_features"].arg_true().to_list() == [0, 1, 2]
    assert clusters["cluster"].value_counts()["count"].min() >= 5
    assert "fewer than the 15" in caplog.text


def test_two_days_of_readings_or_only_flat_meters_still_give_clusters():
    assert recovery(clustered(homes(days=2))) > 0.8
    flat = homes(8)
    flat.kwh[:] = 0
    assert clustered(flat).labels.tolist() == [0] * 8


def test_too_few_meters_is_a_clear_error():
    with pytest.raises(NotEnoughDataError, match=r"4 meters .* needs 5"):
        clustered(homes(4))


def test_dead_meters_do_not_make_up_the_minimum():
    panel = homes(30)
    clustering = clustered(panel)
    panel.kwh[6::3] = 0
    assert sorted(clustering.groups(read_recent(PanelReadings(LONDON, panel), panel.stop)).sizes) == [10, 20]
    panel.kwh[1:] = 0
    with pytest.raises(NotEnoughDataError, match="29 of them only zeros"):
        clustered(panel)
    with pytest.raises(NotEnoughDataError, match="29 of them only zeros"):
        clustering.groups(read_recent(PanelReadings(LONDON, panel), panel.stop))


def test_newcomers_join_the_nearest_cluster_and_a_shrunken_cluster_is_folded():
    panel = homes(63)
    clustering = clustered(panel.take(np.arange(63) < 60))
    groups = clustering.groups(read_recent(PanelReadings(LONDON, panel), panel.stop))
    assert groups.labels[60:].tolist() == groups.labels[:3].tolist()
    few = panel.take((np.arange(63) % 3 > 0) | (np.arange(63) < 9))
    folded = clustering.groups(read_recent(PanelReadings(LONDON, few), panel.stop))
    assert (sorted(folded.sizes), groups.notes) == ([21, 24], ())
    assert f"Cluster {clustering.labels_of(few.meters)[0]} has fewer than 5 meters" in folded.notes[0]


def test_ward_agrees_with_scipy():
    distances = pdist(np.random.default_rng(0).normal(size=(40, 3)))
    stage = SecondStage(squareform(distances), np.full(40, 5.0), THREE)
    for count in (2, 7, 20):
        assert (
            adjusted_rand_score(
                stage.partition(count), fcluster(linkage(distances, "ward"), count, "maxclust")
            )
            == 1
        )


@pytest.mark.parametrize("change", [{}, {"chunk_size": 50, "super_consumers": 20}], ids=str)
def test_unchanged_data_moves_nobody_and_every_version_is_kept(make_store, change):
    store, settings = make_store(), ClusterSettings(clusters=9, **change)
    store.readings.append([with_churn(homes(150)).runs(0)])
    first, second = loadkin.cluster(store, settings), loadkin.cluster(store, replace(settings, seed=5))
    assert first["previous_cluster"].is_null().all()
    assert first["cluster"].to_list() == second["cluster"].to_list() == second["previous_cluster"].to_list()
    assert read_clustering(store, 1).frame().equals(first)
    assert read_clustering(store).version == 2


def test_ids_persist_and_a_home_that_changed_moves():
    panel = homes()
    before = clustered(panel)
    before = replace(before, labels=before.labels + 10, ids=before.ids + 10, next_id=20)
    panel.kwh[0] = panel.kwh[1]
    after = clustered(panel, previous=before)
    assert np.flatnonzero(after.moved).tolist() == [0]
    assert clustered(panel, ClusterSettings(clusters=4), previous=after).ids.tolist() == [10, 11, 12, 20]


def test_matching_keeps_the_most_meters():
    old, new = np.array([5, 5, 5, 7, 7, 5, 5, -1]), np.array([0, 0, 0, 0, 0, 1, 1, 2])
    assert match_labels(old, new).tolist() == [7, 5, 8]


def test_an_interrupted_run_resumes_from_its_finished_chunks(make_store, monkeypatch):
    store, settings, run, done = make_store(), replace(THREE, chunk_size=30), rounds.cluster_chunk, []
    store.readings.append([homes(120).runs(0)])

    def dying(chunk):
        done.append(chunk.buckets)
        if len(done) == 3:
            raise KeyboardInterrupt
        return run(chunk)

    monkeypatch.setattr(rounds, "cluster_chunk", dying)
    with pytest.raises(KeyboardInterrupt):
        cluster_store(store, settings)
    resumed = cluster_store(store, settings)
    assert (len(done), len(set(done))) == (5, 4)
    assert resumed.frame().equals(recluster(screened(store), resumed.origin, settings).frame())


def test_the_number_of_threads_changes_nothing(make_store):
    outputs = set()
    for threads in ("1", "3"):
        store = make_store()
        store.readings.append([with_churn(homes(200)).runs(0)])
        command = [sys.executable, "-m", "loadkin", "cluster", "--store", store.location]
        outputs.add(subprocess.check_output(command, env=os.environ | {"RAYON_NUM_THREADS": threads}))
    (output,) = outputs
    assert pl.read_csv(output)["cluster"].n_unique() > 1


def test_the_estimator():
    check_estimator(loadkin.TwoStageClustering())
    labels = loadkin.TwoStageClustering(3, random_state=0).fit_predict(homes().kwh)
    assert adjusted_rand_score(np.arange(60) % 3, labels) == 1
