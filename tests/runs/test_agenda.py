"""The live service's jobs, with its clock in hand and no process or broker."""

import json
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.runs import list_runs
from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.jobs.order import Order
from loadkin.batch.population.completeness import Roll
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.settings.service import ServiceSettings
from loadkin.streams.jobs.agenda import Agenda
from loadkin.streams.jobs.completion import Completion
from loadkin.streams.jobs.live import run_jobs
from loadkin.streams.jobs.messages import forecast_messages
from loadkin.streams.jobs.runner import Job
from loadkin.streams.kafka.publishing import Publisher
from tests.forecasting.town import FIRST_DAY, town, wape
from tests.runs.archive import THREE, clock_at, latest_forecast

DAY = FIRST_DAY + 20


class Live:
    def __init__(self, make_store, place, **forecasting):
        self.place, self.store = place, place.store(make_store)
        self.settings = loadkin.ForecastSettings(line="live", **forecasting)
        self._completion = Completion(Schedule(place.clock, self.settings), ServiceSettings())
        self.agenda = Agenda(
            self.store, ServiceSettings(), loadkin.StreamSettings(), self._completion, "live"
        )
        self.now, self.jobs = 0, 0

    def post(self, first_day, stop_day, hours=0, meters=slice(None), scale=1):
        columns = self.place.columns(first_day, stop_day - first_day)
        kwh = scale * self.place.kwh[meters, columns.start : columns.stop + hours]
        panel = Panel(self.place.meters[meters], self.place.first + columns.start, kwh)
        self.store.readings.append([panel.runs(now_micros())])

    def work(self, day=None, hours=0):
        """Do all that is due over a minute from that time, or from now."""
        if day is not None:
            self.now = self.place.clock.micros(self.place.clock.midnight(day) + hours) / 1e6
        for _ in range(3):
            self.now += 20
            readings = self.store.readings.snapshot()
            self._completion.observe(Roll.of(readings), readings.version, self.now)
            while task := self.agenda.reclustering(self.now) or self.agenda.forecast(self.now):
                job = Job(task.due, self.store.readings.snapshot(), needs_clusters=False)
                with clock_at(datetime.fromtimestamp(self.now, UTC)):
                    done = run_jobs(self.store, THREE, Order(self.settings), [job])
                self.agenda.done(task, self.now, 0, stored=any(saved.new for saved in done.runs))
                self.jobs += 1

    def days(self, line="live"):
        return [run.day - DAY for run in list_runs(self.store, line=line)]


@pytest.fixture(autouse=True)
def unscored(monkeypatch):
    """Scoring would take most of these tests' time."""
    monkeypatch.setattr("loadkin.streams.jobs.live._score", lambda *_: None)


@pytest.fixture
def live(make_store):
    live = Live(make_store, town(40))
    live.post(FIRST_DAY, DAY)
    live.work(DAY)
    assert live.days() == [0]
    return live


@pytest.mark.parametrize(("by_the_clock", "days"), [(True, 3), (False, 16)])
def test_no_day_is_skipped_and_the_total_stays_whole_while_most_homes_are_silent(
    make_store, by_the_clock, days
):
    live = Live(make_store, town(40, meters=50), model="simple")
    live.post(FIRST_DAY, DAY)
    live.work(DAY if by_the_clock else DAY + 1000)
    for day in range(DAY + 1, DAY + days + 1):
        live.post(day - 1, day, meters=slice(10))
        live.work(day if by_the_clock else None, hours=4)
        assert live.days() == list(range(day - DAY + 1))
    assert wape(latest_forecast(live.store).load[0], live.place.total(DAY + days)) < 0.1
    assert len(read_clustering(live.store).meters) == 50


def test_a_dead_feed_gets_each_day_at_its_deadline(live):
    live.work(DAY + 1, hours=2)
    assert live.days() == [0]
    live.work(DAY + 3, hours=3)
    assert live.days() == [0, 1, 2, 3]
    assert list_runs(live.store)[-1].trust.data_until == live.place.clock.midnight(DAY)


def test_the_days_of_an_outage_are_made_up_and_those_of_old_history_are_not(live, make_store):
    live.post(DAY, DAY + 3)
    live.work(DAY + 3)
    assert (live.days(), live.agenda.overdue(live.now)) == ([0, 1, 2, 3], 0)

    old = Live(make_store, live.place, model="simple")
    for stop in (DAY, DAY + 5):
        old.post(FIRST_DAY, stop)
        old.work(DAY + 10 if stop == DAY else None)
    assert old.days() == [0, 5]


@pytest.mark.parametrize("before", [0, 2])
def test_history_that_comes_after_todays_readings_is_taken_up(make_store, before):
    live = Live(make_store, town(40))
    live.post(DAY - before, DAY, hours=6)
    live.work(DAY, hours=6)
    live.post(FIRST_DAY, DAY - before)
    live.work()
    forecast = latest_forecast(live.store, "live")
    assert (forecast.day, forecast.model, len(forecast.series)) == (DAY, "auto", 4)
    assert read_clustering(live.store).version == (2 if before else 1)


def test_only_a_material_change_makes_a_new_run(live):
    live.work()
    live.post(DAY - 1, DAY, meters=slice(1), scale=1.01)
    before = live.jobs
    live.work()
    assert (live.days(), live.jobs) == ([0], before + 1)
    live.post(DAY - 6, DAY, scale=1.1)
    live.work()
    assert live.days() == [0, 0]


def test_a_new_weather_forecast_makes_a_new_run(make_store):
    live = Live(make_store, town(40, heating=0.04))
    live.post(FIRST_DAY, DAY + 15)
    live.work(DAY + 15)
    loadkin.weather(live.place.weather(), live.store)
    live.work()
    assert live.days() == [15, 15]


def test_todays_readings_bring_updates_and_no_repeat(live):
    for hours in (3, 3, 5):
        live.post(DAY, DAY, hours=hours)
        live.work(DAY, hours=hours)
    midnight = live.place.clock.midnight(DAY)
    assert [run.start - midnight for run in list_runs(live.store, line="live, intraday")] == [3, 5]
    assert (live.days(), live.jobs) == ([0], 4)


def test_a_days_update_is_made_again_when_its_run_is_replaced(live):
    live.post(DAY, DAY, hours=5)
    live.work(DAY, hours=5)
    live.post(DAY - 6, DAY, scale=1.1)
    live.work()
    assert (live.days(), live.days("live, intraday")) == ([0, 0], [0, 0])


class Topics:
    """Stands in for a connection to Kafka."""

    def __init__(self):
        self.sent = {"forecasts": [], "clusters": []}

    def topic(self, name):
        return name

    @contextmanager
    def producing(self, name):
        yield SimpleNamespace(send=self.sent[name].extend)

    def last(self, name):
        return {key.decode(): value and json.loads(value) for key, value in self.sent[name]}

    def keys(self, name):
        return {key for key, value in self.last(name).items() if value}


def test_runs_and_updates_are_published_once_under_their_own_keys(live):
    live.post(DAY, DAY, hours=12)
    live.work(DAY, hours=12)
    loadkin.forecast(live.store, loadkin.ForecastSettings(model="kwf"))
    topics = Topics()
    for _ in range(2):
        Publisher(live.store, topics, live.settings).publish()
    sent = topics.last("forecasts")
    assert len(topics.sent["forecasts"]) == len(sent) == 8
    ahead, update = sent["2024-01-28/total"], sent["intraday/2024-01-28/total"]
    assert [(each["run"], each["days_ahead"], len(each["q10"])) for each in (ahead, update)] == [
        (1, 1, 24),
        (2, 0, 12),
    ]
    assert (update["line"], update["timestamp"]) == ("live, intraday", "2024-01-28T12:00:00Z")
    assert sent["2024-01-28/0"]["name"] == read_clustering(live.store).name_of(0)


def test_a_message_does_not_grow_with_the_number_of_series(live):
    (run,), forecast = list_runs(live.store), latest_forecast(live.store, "live")
    many = replace(forecast.take([1] * 2000), series=[f"feeder=F{n}" for n in range(2000)])
    assert max(len(value) for _, value in forecast_messages(run, many, "auto")) < 2000


def test_every_batch_of_joiners_is_published_and_an_erased_meter_gets_its_tombstone(make_store):
    live, topics = Live(make_store, town(40, meters=100), model="simple"), Topics()
    publisher = Publisher(live.store, topics, live.settings)
    for meters in (slice(79), slice(79, 80), slice(80, 100)):
        live.post(FIRST_DAY, DAY, meters=meters)
        live.work(None if live.now else DAY)
        publisher.publish()
    assert np.sum([value["joined"] for value in topics.last("clusters").values()]) == 21
    loadkin.forget(live.store, ["m003", "m090"])
    assert publisher.behind()
    publisher.publish()
    assert [key for key, value in topics.last("clusters").items() if value is None] == ["m003", "m090"]
