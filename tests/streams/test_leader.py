"""The leader with a real store, but with no broker, no Faust and no child process."""

import asyncio
import os

import pytest

import loadkin
from loadkin.batch.archive.runs import current_run, list_runs
from loadkin.errors import StoreError
from loadkin.meters.store import Store
from loadkin.settings.service import ServiceSettings
from loadkin.streams.jobs.duties import Duties
from loadkin.streams.metrics import Metrics
from loadkin.streams.state.handover import Handover
from loadkin.streams.state.writer import StateWriter
from tests.loads import between, homes
from tests.store.helpers import files_of

THREE = loadkin.ClusterSettings(clusters=3)


class Worker:
    """Stands in for the leader's source of messages and for its agents, and notes what they are asked."""

    partition_count = 0

    def __init__(self, store):
        self.store, self.asked, self.reclustering_fails = store, [], False
        settings = loadkin.ForecastSettings(model="simple", line="live")
        service = ServiceSettings(settle_seconds=0)
        self.duties = Duties(store, service, loadkin.StreamSettings(), THREE, settings, Metrics())
        self.leader = self.duties.leader(self, self, Handover(store, THREE))
        self.duties.follow()

    async def catch_up(self):
        self.asked.append("catch up")

    async def run(self, jobs):
        self.asked.append("recluster" if jobs[0].due.recluster else "forecast")
        if jobs[0].due.recluster and self.reclustering_fails:
            raise StoreError("The disk is full.")
        return await self.duties.run(jobs)

    def lead(self):
        """Both of the leader's chores once, with the forecast first in line."""

        async def both():
            return await asyncio.gather(
                self.leader.forecast(), self.leader.recluster(), return_exceptions=True
            )

        return asyncio.run(both())


@pytest.fixture
def store(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.streams.jobs.duties.run_in_child", asyncio.to_thread)
    monkeypatch.setattr("loadkin.streams.jobs.leader._IDLE_SECONDS", 0)
    (store := make_store()).readings.append([homes(24, 9).runs(0)])
    return store


def test_a_forecast_waits_for_the_topics_and_its_clusters_and_the_next_leader_repeats_neither(store):
    first = Worker(store)
    assert first.lead() == [None, None]
    assert (first.asked[0], first.asked[-1], first.asked.count("catch up")) == ("catch up", "forecast", 2)
    assert [run.versions.clustering for run in list_runs(store)] == [1]

    second = Worker(store)
    assert (second.lead(), second.asked) == ([None, None], [])


def test_a_reclustering_that_fails_holds_up_no_forecast_and_stays_due(store):
    worker = Worker(store)
    worker.reclustering_fails = True
    assert [type(result) for result in worker.lead()] == [type(None), StoreError]
    assert [run.versions.clustering for run in list_runs(store)] == [None]
    worker.reclustering_fails = False
    asyncio.run(worker.leader.recluster())
    assert worker.asked.count("recluster") == 2


def test_the_services_line_is_the_default_whatever_is_tried_before_or_after(store):
    loadkin.forecast(store, loadkin.ForecastSettings(model="simple", line="earlier"))
    Worker(store).lead()
    loadkin.forecast(store, loadkin.ForecastSettings(model="kwf"))
    assert current_run(store).line == "live"


def test_a_request_adds_a_run_only_if_it_differs(store):
    leader = Worker(store).leader

    async def ask():
        return [await leader.forecast_now(day) for day in (None, None, "2024-03-14")]

    assert [(saved.run.number, saved.new) for saved in asyncio.run(ask())] == [
        (1, True),
        (1, False),
        (2, True),
    ]


def test_the_services_jobs_go_around_a_damaged_old_file(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.streams.jobs.duties.run_in_child", asyncio.to_thread)
    store, panel = make_store(), homes(24, 80)
    store.readings.append([panel.runs(0)])
    os.truncate(files_of(store)[-3], 100)
    store = Store.open(store.location)
    (writer := StateWriter(store, THREE)).commit([between(panel, panel.stop - 48, panel.stop).runs(1)])
    assert len(writer) == 24
    assert writer.kept(panel.stop).features is None

    assert (worker := Worker(store)).lead() == [None, None]
    (run,) = list_runs(store)
    assert run.versions.clustering == 1
    assert any("were left out" in note for note in run.notes)
    assert asyncio.run(worker.leader.forecast_now()).run.day == run.day
