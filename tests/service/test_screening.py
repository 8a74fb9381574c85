"""Faulty readings through Kafka, the agents' features, a reclustering and a forecast."""

from contextlib import closing
from datetime import date

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.api.forecast import forecast_run
from loadkin.batch.archive.runs import current_run
from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.population.screening import screened
from loadkin.meters.clock import day_number
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.service import BrokerSettings
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.senders.paced import blocks
from loadkin.streams.state.handover import Handover
from tests.loads import LONDON, between
from tests.service.broker import wait_for
from tests.service.processes import Service
from tests.service.topics import QUICK, drained

DAY, HOMES, TARGET = 48, 200, day_number(date(2013, 2, 13))
FIRST, ORIGIN = LONDON.midnight(TARGET - 35), LONDON.midnight(TARGET)
FOUR = ClusterSettings(clusters=4)


def zeros_for_a_day(kwh):
    kwh[:, -DAY:] = 0


def zeros_for_three_hours(kwh):
    kwh[:, -6:] = 0


def wh_for_two_days(kwh):
    kwh[:, -2 * DAY :] *= 1000


def wh_from_a_few_homes(kwh):
    kwh[:4, -4 * DAY :] *= 1000


def a_code_once_a_day(kwh):
    kwh[:2, -5 * DAY :: DAY] = 16777.215


def a_day_in_its_last_interval(kwh):
    kwh[:, -1], kwh[:, -DAY:-1] = kwh[:, -DAY:].sum(axis=1), 0


def an_outage_of_half_the_homes(kwh):
    kwh[::2, -30:-14] = 0


def stuck_meters(kwh):
    kwh[:20, -3 * DAY :] = 3


def a_doubled_day(kwh):
    kwh[:, -DAY:] *= 2


def a_flipped_sign(kwh):
    kwh[:40, -2 * DAY :] *= -1


def a_shifted_clock(kwh):
    kwh[:, -DAY:] = np.roll(kwh[:, -DAY:], 10, axis=1)


FAULTS = [
    zeros_for_a_day,
    zeros_for_three_hours,
    wh_for_two_days,
    wh_from_a_few_homes,
    a_code_once_a_day,
    a_day_in_its_last_interval,
    an_outage_of_half_the_homes,
    stuck_meters,
    a_doubled_day,
    a_flipped_sign,
    a_shifted_clock,
]


def results(store, features=None):
    """A reclustering and a forecast, by the jobs that the leader runs."""
    return cluster_store(store, FOUR, features=features), forecast_run(store).forecast


class Morning:
    def __init__(self, store, connection, service, calm):
        self.store, self.connection, self.service = store, connection, service
        (self.homes,) = calm.readings.snapshot().panels(FIRST, ORIGIN)
        self.clean = results(calm)[1].load[0]
        self.send(between(self.homes, FIRST, ORIGIN - DAY))
        self.labels = cluster_store(store, FOUR).labels_of(self.homes.meters)

    def send(self, panel):
        with self.connection.producing("readings") as producer:
            for block in blocks(panel.runs(0), range(panel.first, panel.stop), LONDON, 0):
                producer.send(zip(block.keys, block.values, strict=True))
        drained(self.store, self.connection)

    def send_with(self, fault):
        """As corrections, which also put the last fault right."""
        recent = between(self.homes, ORIGIN - 5 * DAY, ORIGIN)
        fault(recent.kwh)
        self.send(recent)

    def check(self):
        handover = Handover(self.store, FOUR)
        request = handover.ask(ORIGIN)
        wait_for(lambda: handover.answered(request, 1), "the worker's features")
        features = handover.collect(request, 1).features
        self.check_features(features)
        clustering, forecast = results(self.store, features)
        assert (forecast.day, forecast.meters[0]) == (TARGET, HOMES)
        assert np.abs(forecast.load[0] - self.clean).sum() <= 0.04 * self.clean.sum()
        assert np.mean(clustering.labels_of(self.homes.meters) == self.labels) >= 0.95

    def check_features(self, features):
        """The worker holds what the screened store gives, and not what was sent."""
        view = screened(self.store).until(ORIGIN)
        stored = joined(read_features(view, Window.before(ORIGIN, view, FOUR), FOUR, features.meters))
        assert sorted(features.meters) == sorted(self.homes.meters)
        rows = [stored.meters.index(meter) for meter in features.meters]
        for name, values in features.arrays().items():
            np.testing.assert_array_equal(values, stored.arrays()[name][rows], name)


@pytest.fixture(scope="module")
def morning(broker, shared, tmp_path_factory):
    calm, store = (Store.create(tmp_path_factory.mktemp("store"), "Europe/London") for _ in range(2))
    rows = pl.scan_parquet(shared / "data/london/readings.parquet").filter(
        pl.col("timestamp").is_between(LONDON.time(FIRST), LONDON.time(ORIGIN), "left")
    )
    whole = (
        rows.group_by("meter_id").len().filter(pl.col("len") == ORIGIN - FIRST).sort("meter_id").head(HOMES)
    )
    loadkin.import_readings(rows.join(whole, "meter_id", how="semi").collect(), calm)
    options = ["--broker", broker.url, "--topic-prefix", "morning", "--partitions", 1, *QUICK]
    with (
        closing(Connection(broker.url, BrokerSettings(topic_prefix="morning", partitions=1))) as connection,
        Service(store, *options, "--no-triggers", "--clusters", 4) as service,
    ):
        yield Morning(store, connection, service, calm)


def test_under_half_have_reported_yesterday(morning):
    morning.send(Panel(morning.homes.meters[:90], ORIGIN - DAY, morning.homes.kwh[:90, -DAY:].copy()))
    morning.check()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_moves_neither_clusters_nor_forecast(morning, fault):
    morning.send_with(fault)
    morning.check()


def test_made_up_ids_take_no_state_and_the_metrics_say_what_was_set_aside(morning):
    morning.send_with(zeros_for_three_hours)
    morning.send(Panel([f"X{row}" for row in range(2000)], ORIGIN + 3 * DAY, np.ones((2000, 1), np.float32)))
    morning.check()
    assert morning.service.metric("loadkin_households") == HOMES
    assert morning.service.ask("/v1/forecasts", b"").json["day"] == "2013-02-13"
    zeros = current_run(morning.store).trust.set_aside["zeros"]
    assert 0.002 < zeros < 0.02
    # The gauge shows an earlier run until the worker next looks at the store.
    wait_for(lambda: morning.service.metric("loadkin_set_aside_ratio", reason="zeros") == zeros, "the metric")
