"""The live service on a real broker. Times are a worker's CPU seconds, with the store written and compacted.

$LOADKIN_STREAM_PEERS may name another Python that has Quix Streams and Bytewax.
"""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import lru_cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.harness import Result, Size, kept
from benchmarks.populations import fresh_copy
from loadkin.batch.simulation.population import Population
from loadkin.meters.clock import monday_of, week_of
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.service import BrokerSettings
from loadkin.settings.simulation import SimulationSettings
from loadkin.streams.intake.decoding import Decoder
from loadkin.streams.intake.messages import Messages
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.kafka.forwarding import Forwarder
from loadkin.streams.kafka.ownership import stored_offset
from loadkin.streams.senders.paced import blocks
from loadkin.streams.state.handover import Handover
from tests.service.broker import Broker, wait_for
from tests.service.processes import Service

_SCRAPE_SECONDS = 15


def _population(meters: int) -> Population:
    return Population(meters, 60, 0, SimulationSettings(gaps=False))


class _Homes:
    def __init__(self, meters: int) -> None:
        self._population = _population(meters)
        self.clock, self.day = self._population.clock, lru_cache(1)(self._day)
        self.first = self.clock.midnight(self._population.first_day)

    def lines(self, first: int, slots: int) -> list[bytes]:
        """A message for each meter, with `slots` readings from the `first` on."""
        window = range(self.first + first, self.first + first + slots)
        runs = self.day(self.clock.day_of(window.start)).runs(0)
        lines = [line for block in blocks(runs, window, self.clock, 0) for line in block.values]
        return [line.replace(b'"minutes":30,', b"") for line in lines]

    def _day(self, day: int) -> Panel:
        panels = list(self._population.panels(day, day + 1))
        meters = [meter for panel in panels for meter in panel.meters]
        return Panel(meters, panels[0].first, np.vstack([panel.kwh for panel in panels]))


class _Rig(ExitStack):
    def __init__(self, meters: int, store: Path | None = None) -> None:
        super().__init__()
        self.folder, self.homes = self.enter_context(TemporaryDirectory()), _Homes(meters)
        self.broker = self.enter_context(Broker(self.folder))
        self.store = (
            Store.open(self.enter_context(fresh_copy(store)))
            if store
            else Store.create(Path(self.folder, "store"), self.homes.clock.timezone)
        )
        self._connection = self.enter_context(closing(Connection(self.broker.url, BrokerSettings())))
        self._connection.extents("readings")
        self._loop, self._forwarder = self.enter_context(asyncio.Runner()), Forwarder(self._connection)
        self.callback(lambda: self._loop.run(self._forwarder.close()))
        self.sent, self._scraped = 0, 0.0

    def produce(self, first: int, slots: int) -> None:
        decoder = Decoder(self.homes.clock)
        decoder.add(messages := Messages.of_lines("readings", b"\n".join(self.homes.lines(first, slots))))
        self._loop.run(self._forwarder.forward(messages, decoder.take()))
        self.sent += slots * len(messages)

    def start(self) -> None:
        self.worker = self.enter_context(Service(self.store, "--broker", self.broker.url, "--no-triggers"))
        self.worker.logged("Serving on")
        self.process = psutil.Process(self.worker.process.pid)

    def restart(self) -> None:
        self.worker.stop()
        self.start()

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def megabytes(self) -> float:
        """Once intake has paused, as it does between two half hours."""
        time.sleep(11)
        return self.process.memory_info().rss / 1e6

    def peak_megabytes(self) -> float:
        return (
            int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024e-6
        )

    def stored(self) -> None:
        """It watches the store. The worker's metrics are scraped as often as deploy/prometheus does."""
        for part, extent in self._connection.extents("readings").items():
            while stored_offset(self.store.readings, part, extent) < extent.stop:
                time.sleep(0.1)
                if time.monotonic() >= self._scraped + _SCRAPE_SECONDS:
                    self.worker.ask("/metrics")
                    self._scraped = time.monotonic()

    def compacted(self) -> None:
        """Waits for a pass that began after this call."""

        def passes() -> float:
            time.sleep(1)
            return float(self.worker.metric("loadkin_step_duration_seconds_count", step="compact"))

        before = passes()
        wait_for(lambda: passes() >= before + 2, "a compaction", 600)
        assert self.worker.metric("loadkin_readings_total", outcome="stored") == self.sent

    def peers(self, messages: int) -> Iterator[tuple[str, float]]:
        """CPU seconds a message."""
        python = os.environ.get("LOADKIN_STREAM_PEERS", sys.executable)
        for name, peer in ("Quix Streams", "quix"), ("Bytewax", "bytewax"):
            words = [
                Path(__file__).with_name("stream_peers.py"),
                peer,
                self.broker.address,
                "loadkin.readings",
            ]
            output = subprocess.check_output([python, "-P", *words, str(messages)], cwd=self.folder)
            yield name, float(output) / messages


def _rate(readings: float, seconds: float) -> str:
    return f"{readings / seconds:,.0f} readings a CPU-second"


def _backlog(rig: _Rig, slots: int, per_message: int) -> float:
    for first in range(0, slots, per_message):
        rig.produce(first, per_message)
    rig.start()
    began = rig.cpu()
    rig.stored()
    rig.compacted()
    return rig.cpu() - began


def single(size: Size) -> Iterable[Result]:
    meters, slots = {"small": (2_000, 960), "large": (100_000, 48)}[size]
    with _Rig(meters) as rig:
        seconds = _backlog(rig, slots, 1)
        rig.worker.stop()
        for peer, each in rig.peers(600_000):
            work = f"Kafka, one reading a message: {rig.sent:,} from {meters:,} meters"
            yield Result(work, seconds, peer, each * rig.sent, note=_rate(rig.sent, seconds))


def daily(size: Size) -> Iterable[Result]:
    meters, days = {"small": (5_000, 56), "large": (100_000, 14)}[size]
    with _Rig(meters) as rig:
        seconds = _backlog(rig, 48 * days, 48)
        work = f"Kafka, 48 readings a message: {meters:,} meters for {days} days"
        yield Result(work, seconds, note=_rate(rig.sent, seconds))


def _half_hours(rig: _Rig, slots: range) -> float:
    """The CPU seconds, when each half hour's readings are stored before the next come."""
    began = rig.cpu()
    for first in slots:
        rig.produce(first, 1)
        rig.stored()
    rig.compacted()
    return rig.cpu() - began


def first_day(size: Size) -> Iterable[Result]:
    meters = {"small": 5_000, "large": 100_000}[size]
    with _Rig(meters) as rig:
        rig.start()
        rig.worker.logged("Consuming")
        seconds = _half_hours(rig, range(48))
        rig.worker.stop()
        for peer, each in rig.peers(min(600_000, rig.sent)):
            work = f"Kafka, {meters:,} meters that each report each half hour, for a day"
            yield Result(work, seconds, peer, each * rig.sent, note=_rate(rig.sent, seconds))


def _year(meters: int, stop: int) -> Path:
    """A store up to a slot: five weeks of all meters, and a year of one in a hundred.

    A worker's state has a row for every meter in every week, so it is as large as with a year of all.
    """

    def make(path: Path) -> None:
        homes = _population(meters)
        last = homes.clock.day_of(stop)
        earlier = homes.panels(homes.first_day, last - 35, range(meters // 100))
        panels = chain(earlier, homes.panels(last - 35, last + 1))
        runs = (
            Panel(each.meters, each.first, each.kwh[:, : stop - each.first].copy()).runs(0) for each in panels
        )
        Store.create(path, homes.clock.timezone).readings.append(runs)

    return kept(f"service-year-{meters}", make)


def full_windows(size: Size) -> Iterable[Result]:
    """A worker takes a Sunday evening, gives the features for Monday's reclustering, and goes on.

    That request fills its windows from the store: a year of weekly summaries and five weeks of readings.
    """
    meters, homes = {"small": 5_000, "large": 100_000}[size], _population(1)
    origin = homes.clock.midnight(monday_of(week_of(homes.first_day) + 54))
    with _Rig(meters) as empty:
        empty.start()
        empty.worker.logged("Consuming")
        idle = empty.megabytes()
    with _Rig(meters, _year(meters, origin - 12)) as rig:
        monday, handover = origin - rig.homes.first, Handover(rig.store, ClusterSettings())
        rig.start()
        rig.worker.logged("Consuming")
        rig.produce(monday - 12, 12)
        rig.stored()
        request, began = handover.ask(origin), rig.cpu()
        wait_for(lambda: handover.answered(request, BrokerSettings().partitions), "the features", 600)
        yield Result(f"Features of {meters:,} meters, read back after a start", rig.cpu() - began)
        seconds = _half_hours(rig, range(monday, monday + 16))
        assert rig.worker.metric("loadkin_households") == meters
        held = (rig.megabytes() - idle) * 1000 / meters
        yield Result(
            f"Kafka, {meters:,} meters that each report each half hour, for 8 hours with full windows",
            seconds,
            megabytes=rig.peak_megabytes(),
            note=f"{_rate(16 * meters, seconds)}. {held:.1f} KB a meter above an idle {idle:.0f} MB",
        )
        rig.restart()
        rig.worker.logged("Consuming")
        began = time.monotonic()
        rig.produce(monday + 16, 1)
        rig.stored()
        work = f"Restart with {meters:,} meters: wall time from assignment until the next half hour is stored"
        yield Result(work, time.monotonic() - began)


def http(size: Size) -> Iterable[Result]:
    homes = _Homes({"small": 2_000, "large": 100_000}[size])
    for slots in (1, 48):
        bodies = [b"\n".join(homes.lines(first, slots)) for first in range(0, 16 * slots, slots)]
        with TemporaryDirectory() as folder, Service(Store.create(folder, "UTC"), "--no-triggers") as service:
            service.ask("/healthz")
            began = time.perf_counter()
            readings = sum(service.ask("/v1/readings", body).json["readings"] for body in bodies)
            seconds = time.perf_counter() - began
        work = f"HTTP without a broker, {slots} a line: 16 requests of {readings // 16:,} readings, wall time"
        yield Result(work, seconds, note=f"{readings / seconds:,.0f} readings a second")


CASES = {"single": single, "daily": daily, "first_day": first_day, "full_windows": full_windows, "http": http}
