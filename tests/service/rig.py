"""Workers on a broker under a live feed, and what must hold of their store."""

import json
from contextlib import ExitStack, closing
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from loadkin.api.upkeep import verify
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import list_runs
from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.batch.population.screening import screened
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import REJECTED
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import BrokerSettings
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.kafka.ownership import stored_offset
from loadkin.streams.kafka.publishing import Publisher
from loadkin.streams.state.handover import Handover
from tests.runs.archive import run_days
from tests.service.broker import wait_for
from tests.service.feed import FIRST, Feed
from tests.service.processes import Service
from tests.service.topics import drained, read_topic
from tests.support import SHARED

SESSION_SECONDS, _PARTITIONS, _LINE = 2, 4, "faults"
_CLUSTERING = ClusterSettings(clusters=3)
_OPTIONS = [
    *("--partitions", _PARTITIONS, "--commit-seconds", 0.1, "--session-seconds", SESSION_SECONDS),
    *("--settle-seconds", 0.5, "--clusters", 3, "--model", "simple", "--update-minutes", 0, "--line", _LINE),
]


class Rig(ExitStack):
    def __init__(self, broker, folder, seed):
        super().__init__()
        self.broker, self.folder, self._prefix = broker, Path(folder), f"faults{seed}"
        self.workers, self.gone, self._numbers = [], [], count()
        self.store = Store.create(self.folder / "store", "UTC")
        self.first = self.store.clock.slot_at(int(FIRST.timestamp()) * 10**6)
        self.expired = 0
        """How many of the feed's first slots retention has removed."""
        settings = BrokerSettings(topic_prefix=self._prefix, partitions=_PARTITIONS)
        self.connection = self.enter_context(closing(Connection(broker.url, settings)))
        self.feed = self.enter_context(
            closing(Feed(SHARED / "data/london/readings.parquet", self.connection, seed))
        )
        self.imported = {}
        """Further meters' readings from the feed's first slot on."""
        self._spare = self._launch()

    def begin(self):
        self.connection.prepare()
        self.feed.advance(14 * 48)
        self.start_worker()
        self.start_worker()
        self.feed.start()
        self.check_readings()

    def start_worker(self):
        """One is always kept ready, as the imports take longer than most faults."""
        (worker, start), self._spare = self._spare, self._launch()
        start.touch()
        self.workers.append(worker)
        return worker

    def retire(self, worker):
        self.workers.remove(worker)
        self.gone.append(worker)
        return worker

    def drain(self):
        drained(self.store, self.connection)

    def progress(self):
        """Returns once the workers have stored something more."""
        extents = self.connection.extents("readings").items()

        def offsets():
            return sum(stored_offset(self.store.readings, *each) for each in extents)

        before = offsets()
        wait_for(lambda: offsets() > before, "a commit")

    def expected(self):
        kwh = self.feed.expected[:, : self.feed.slots].copy()
        more = [
            np.pad(each, (0, kwh.shape[1] - len(each)), constant_values=np.nan)
            for each in self.imported.values()
        ]
        kwh = np.vstack([kwh, *more]).astype(np.float32)
        kwh[:, : self.expired] = np.nan
        return Panel([*self.feed.meters, *self.imported], self.first, kwh)

    def check_readings(self):
        """Once the workers have caught up, the store holds each reading's last value and nothing else."""
        with self.feed.paused:
            self.drain()
            expected, readings = self.expected(), self.store.readings.snapshot()
            assert expected.first <= readings.span.start < readings.span.stop <= expected.stop
            held = np.full_like(expected.kwh, np.nan)
            for panel in readings.panels(expected.first, expected.stop):
                held[[expected.meters.index(meter) for meter in panel.meters]] = panel.kwh
            np.testing.assert_array_equal(held, expected.kwh)
            rejected = self.store.table(REJECTED).read()
            assert set(rejected["message"]) - {"[erased]"} == set(self.feed.bad)
            assert not rejected.select("partition", "offset").is_duplicated().any()
        for worker in self.workers:
            assert worker.process.poll() is None, worker.log

    def check_everything(self):
        """Ends the feed, and compares with a store that was given each reading's last value just once."""
        # A worker that loses a partition lets go of its meters, and the last day must bring them back.
        for worker in self.workers:
            worker.logged("Consuming partitions")
        self.progress()
        self.feed.finish()
        self.check_readings()
        calm, expected = Store.create(self.folder / "calm", "UTC"), self.expected()
        calm.readings.append([expected.runs(0)])
        self._check_offsets()
        self._check_forecasts(calm.clock.day_of(expected.stop))
        self._check_features(calm, expected.stop)
        wait_for(lambda: all(each.ask("/healthz").status == 200 for each in self.workers), "health")
        assert verify(self.store.location).findings == []

    def logs(self):
        return "\n".join(f"--- worker\n{worker.log[-6000:]}" for worker in self.gone[-2:] + self.workers)

    def _launch(self):
        start = self.folder / f"start{next(self._numbers)}"
        env = {"CRASH_FILE": str(self.folder / "crash"), "START_FILE": str(start)}
        options = ["--broker", self.broker.url, "--topic-prefix", self._prefix, *_OPTIONS]
        return self.enter_context(
            Service(self.store, *options, env=env, module="tests.service.crashing")
        ), start

    def _check_offsets(self):
        """Neither a partition's ownership epoch nor its offset has ever gone back."""
        history = {}
        for path in sorted(Path(self.store.location, "readings/_delta_log").glob("*.json")):
            for action in map(json.loads, path.read_text().splitlines()):
                if (
                    (txn := action.get("txn"))
                    and txn["appId"].startswith("kafka/")
                    and txn["appId"].count("/") == 3
                ):
                    history.setdefault(txn["appId"], []).append(divmod(txn["version"], 1 << 48))
        assert history
        for numbers in history.values():
            assert all(list(each) == sorted(each) for each in zip(*numbers, strict=True))

    def _check_forecasts(self, day):
        publisher = Publisher(self.store, self.connection, ForecastSettings(line=_LINE))
        wait_for(lambda: day in run_days(self.store, _LINE), "the last day's forecast", 400)
        runs = sorted(list_runs(self.store, line=_LINE), key=lambda run: run.day)
        wait_for(lambda: not publisher.unpublished_forecasts(), "every run to be published", 400)
        assert all(
            (a.day, a.content, a.grouping) != (b.day, b.content, b.grouping) for a, b in pairwise(runs)
        )
        published = {key for key, _ in read_topic(self.broker, f"{self._prefix}.forecasts")}
        for run in runs:
            assert published >= {
                f"{day_date(run.day)}/{each}" for each in read_forecast(self.store, run).series
            }

    def _check_features(self, calm, origin):
        """Those that the running workers hold."""
        handover, readings = Handover(self.store, _CLUSTERING), screened(calm).until(origin)
        request = handover.ask(origin)
        wait_for(lambda: handover.answered(request, _PARTITIONS), "the workers' features")
        kept = handover.collect(request, _PARTITIONS).features
        fresh = joined(read_features(readings, Window.before(origin, readings, _CLUSTERING), _CLUSTERING))
        assert len(kept.meters) > len(self.feed.meters) / 2
        rows = [fresh.meters.index(meter) for meter in kept.meters]
        for name, values in kept.arrays().items():
            np.testing.assert_array_equal(values, fresh.arrays()[name][rows], name)
