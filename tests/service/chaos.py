"""Workers under a live feed, faults to put them through, and what must hold afterwards.

For a long random run: python -m tests.service.chaos --faults 100
"""

import argparse
import json
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import polars as pl
from kafka import KafkaConsumer, TopicPartition

import loadkin
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import list_runs
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.batch.population.completeness import next_day
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import REJECTED
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import BrokerSettings
from loadkin.streams.health import UNWRITABLE
from loadkin.streams.kafka.connection import BrokerError, Connection
from loadkin.streams.kafka.ownership import stored_offset
from loadkin.streams.kafka.publishing import Publisher
from loadkin.streams.state.handover import Handover
from tests.loads import held
from tests.runs.archive import run_days
from tests.service.broker import Broker, wait_for
from tests.service.crashing import STEPS
from tests.service.feed import FIRST, Feed
from tests.service.processes import Service
from tests.support import SHARED

QUICK = ["--commit-seconds", 0.2, "--session-seconds", 3, "--settle-seconds", 1]
FAULTS = [*STEPS, "add", "remove", "freeze", "restart_broker", "unwritable", "compact_and_import"]
_CLUSTERING = ClusterSettings(clusters=3)


def read_topic(broker, topic):
    """Every message's key and JSON value."""
    with closing(KafkaConsumer(bootstrap_servers=broker.address)) as consumer:
        consumer.assign([part := TopicPartition(topic, 0)])
        consumer.seek_to_beginning()
        records, stop = [], consumer.end_offsets([part])[part]
        while consumer.position(part) < stop:
            records += consumer.poll(500).get(part, [])
    return [(record.key.decode(), record.value and json.loads(record.value)) for record in records]


def stored_offsets(store):
    """Each partition's mark in every version of the log, as (epoch, offset)."""
    marks = {}
    for path in sorted(Path(store.location, "readings/_delta_log").glob("*.json")):
        for action in map(json.loads, path.read_text().splitlines()):
            if (txn := action.get("txn")) and len(name := txn["appId"].split("/")) == 4:
                marks.setdefault((name[1], int(name[2])), []).append(divmod(txn["version"], 1 << 48))
    return marks


def drained(store, connection):
    def done():
        try:
            extents = connection.extents("readings", "weather")
        except BrokerError:
            return False
        return all(stored_offset(store.readings, part, each) == each.stop for part, each in extents.items())

    wait_for(done, "the workers to store all that the topics hold")


class Chaos(ExitStack):
    def __init__(self, broker, folder, seed, seconds_a_day=1.0):
        super().__init__()
        self._broker, self._folder, self._prefix = broker, Path(folder), f"chaos{seed}"
        self._random, self.workers, self.gone, self._imported = random.Random(seed), [], [], []
        self.store = Store.create(self._folder / "store", "UTC")
        settings = BrokerSettings(topic_prefix=self._prefix, partitions=4)
        self._connection = self.enter_context(closing(Connection(broker.url, settings)))
        self.feed = Feed(SHARED / "data/london/readings.parquet", self._connection, seed, seconds_a_day)

    def begin(self):
        self._start()
        self.add()
        self.feed.start()

    def strike(self, fault):
        self._crash(fault) if fault in STEPS else getattr(self, fault)()

    def add(self):
        if len(self.workers) > 2:
            self.remove()
        self._start().logged("Consuming partitions")

    def remove(self):
        if len(self.workers) == 1:
            self.add()
        worker = self._retire(self._random.choice(self.workers))
        worker.logged("Serving on")
        assert worker.stop() == 0, worker.log

    def freeze(self):
        """Until the others have taken over its partitions and committed to them."""
        if len(self.workers) == 1:
            self.add()
        frozen, other, *_ = self._random.sample(self.workers, 2)
        frozen.logged("Consuming partitions")
        before = len(other.lines)
        frozen.process.send_signal(signal.SIGSTOP)
        time.sleep(3.5)
        wait_for(lambda: "Consuming partitions" in "".join(other.lines[before:]), "the others to take over")
        self._progress()
        before = len(frozen.lines)
        frozen.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "Consuming partitions" in "".join(frozen.lines[before:]), lambda: frozen.log)

    def restart_broker(self):
        # A worker that finds no broker as it starts says so and ends.
        for worker in self.workers:
            worker.logged("Consuming partitions")
        self._broker.kill()
        self._broker.start()
        self._progress()

    def unwritable(self):
        """As with a full disk. Permissions would not bind a test that runs as root."""
        for worker in self.workers:
            worker.logged("Serving on")
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        wait_for(
            lambda: any(UNWRITABLE.encode() in each.ask("/healthz").body for each in self.workers), self.logs
        )
        time.sleep(1)
        for worker in self.workers:
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_for(lambda: all(each.ask("/healthz").status == 200 for each in self.workers), "health")

    def compact_and_import(self):
        times = pl.datetime_range(FIRST, FIRST.replace(day=5), "30m", eager=True)
        kwh = [round(self._random.random(), 3) for _ in times]
        self._imported.append(
            pl.DataFrame({"meter_id": f"file{len(self._imported)}", "timestamp": times, "kwh": kwh})
        )
        command = [sys.executable, "-m", "loadkin", "compact", "--store", self.store.location]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as compaction:
            loadkin.import_readings(self._imported[-1], self.store)
            self.store.compact(thorough=True)
        assert compaction.returncode == 0

    def check(self):
        """Drain the feed, and compare with a store that was given each reading's last value just once."""
        if len(self.workers) == 1:
            self.add()
        # A worker that loses a partition lets go of its meters, and the last day must bring them back.
        for worker in self.workers:
            worker.logged("Consuming partitions")
        self._progress()
        time.sleep(1)
        self.feed.finish()
        drained(self.store, self._connection)
        calm = Store.create(self._folder / "calm", "UTC")
        rows = [(*key, float(kwh)) for key, kwh in self.feed.expected.items()]
        frames = [pl.DataFrame(rows, ["meter_id", "timestamp", "kwh"], orient="row"), *self._imported]
        loadkin.import_readings(pl.concat(frames, how="vertical_relaxed"), calm)
        readings, expected = self.store.readings.snapshot(), calm.readings.snapshot()
        assert held(readings) == held(expected)
        self._check_ledgers()
        self._check_forecasts(day := next_day(expected))
        self._check_features(expected, origin := calm.clock.midnight(day))
        fresh, same = (recluster(each, origin, _CLUSTERING).frame() for each in (readings, expected))
        assert fresh.equals(same)
        for worker in self.workers:
            assert worker.process.poll() is None, worker.log

    def _check_ledgers(self):
        for marks in stored_offsets(self.store).values():
            epochs, offsets = zip(*marks, strict=True)
            assert (list(epochs), list(offsets)) == (sorted(epochs), sorted(offsets))
        rejected = self.store.table(REJECTED).read()
        assert set(rejected["message"]) == set(self.feed.bad)
        assert not rejected.select("partition", "offset").is_duplicated().any()

    def _check_forecasts(self, day):
        publisher = Publisher(self.store, self._connection, ForecastSettings(line="auto"))
        wait_for(lambda: day in run_days(self.store), self.logs, 400)
        wait_for(lambda: not publisher.unpublished_forecasts(), self.logs, 400)
        made = [read_forecast(self.store, run) for run in list_runs(self.store, line="auto")]
        assert len({(each.day, each.load.tobytes()) for each in made}) == len(made)
        keys = {key for key, _ in read_topic(self._broker, f"{self._prefix}.forecasts")}
        assert keys >= {f"{day_date(each.day)}/{series}" for each in made for series in each.series}

    def _check_features(self, expected, origin):
        """Those that the running workers hold."""
        handover = Handover(self.store, _CLUSTERING)
        request = handover.ask(origin)
        wait_for(lambda: handover.answered(request, 4), "the workers' features")
        kept = handover.collect(request, 4).features
        batch = joined(read_features(expected, Window.before(origin, expected, _CLUSTERING), _CLUSTERING))
        reporting = {meter for panel in expected.panels(origin - 48, origin) for meter in panel.meters}
        assert set(kept.meters) >= reporting, reporting - set(kept.meters)
        rows = [batch.meters.index(meter) for meter in kept.meters]
        np.testing.assert_array_equal(kept.medians, batch.medians[rows])
        np.testing.assert_array_equal(kept.energies, batch.energies[rows])

    def logs(self):
        return "\n".join(f"--- worker\n{worker.log}" for worker in self.gone + self.workers)

    def _start(self):
        options = ["--broker", self._broker.url, "--topic-prefix", self._prefix, "--partitions", 4, *QUICK]
        env = {"CRASH_FILE": str(self._folder / "crash")}
        worker = Service(self.store, *options, "--clusters", 3, env=env, module="tests.service.crashing")
        self.workers.append(self.enter_context(worker))
        return worker

    def _retire(self, worker):
        self.workers.remove(worker)
        self.gone.append(worker)
        return worker

    def _crash(self, step):
        def dead():
            return [worker for worker in self.workers if worker.process.poll() is not None]

        (self._folder / "crash").write_text(step)
        for worker in wait_for(dead, lambda: f"a crash {step}:\n{self.logs()}", 400):
            assert self._retire(worker).process.returncode == -signal.SIGKILL, worker.log
            self._start()

    def _progress(self):
        before = self._total_offset()
        wait_for(lambda: self._total_offset() > before or not self.feed.is_alive(), self.logs)

    def _total_offset(self):
        return sum(marks[-1][1] for marks in stored_offsets(self.store).values())


def main():
    parser = argparse.ArgumentParser(
        description="Random faults under a live feed; fails if any result differs."
    )
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    faults = random.Random(options.seed).choices(FAULTS, k=options.faults)
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        # The feed has 360 days, which must outlast the faults.
        with Chaos(broker, folder, options.seed, max(1.0, options.faults / 20)) as chaos:
            chaos.begin()
            try:
                for number, fault in enumerate(faults, 1):
                    print(f"{number}: {fault}, on day {chaos.feed.days}", flush=True)
                    chaos.strike(fault)
                chaos.check()
            finally:
                print(chaos.logs(), file=sys.stderr)
        print(f"Equal after {len(chaos.feed.expected):,} readings and {dict(Counter(faults))}")


if __name__ == "__main__":
    main()
