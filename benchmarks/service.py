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
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.harness import Result, Size
from loadkin.batch.features.weekly import Weeks
from loadkin.batch.simulation.population import Population
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.settings.service import BrokerSettings
from loadkin.settings.simulation import SimulationSettings
from loadkin.streams.intake.decoding import Decoder
from loadkin.streams.intake.messages import Messages
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.kafka.forwarding import Forwarder
from loadkin.streams.senders.paced import blocks
from tests.service.broker import Broker, wait_for
from tests.service.processes import Service


class _Homes:
    def __init__(self, meters: int) -> None:
        self._population = Population(meters, 60, 0, SimulationSettings(gaps=False))
        self.clock, self.day = self._population.clock, lru_cache(1)(self._day)
        self.first = self.clock.midnight(self._population.first_day)

    def lines(self, first: int, slots: int) -> list[bytes]:
        """A message for each meter, with `slots` readings from the `first` on."""
        window = range(self.first + first, self.first + first + slots)
        runs = self.day(first // 48).runs(0)
        lines = [line for block in blocks(runs, window, self.clock, 0) for line in block.values]
        return [line.replace(b'"minutes":30,', b"") for line in lines]

    def _day(self, number: int) -> Panel:
        day = self._population.first_day + number
        panels = list(self._population.panels(day, day + 1))
        meters = [meter for panel in panels for meter in panel.meters]
        return Panel(meters, panels[0].first, np.vstack([panel.kwh for panel in panels]))


class _Rig(ExitStack):
    def __init__(self, meters: int) -> None:
        super().__init__()
        self.folder, self.homes = self.enter_context(TemporaryDirectory()), _Homes(meters)
        self.broker = self.enter_context(Broker(self.folder))
        self.store = Store.create(Path(self.folder, "store"), self.homes.clock.timezone)
        self._connection = self.enter_context(closing(Connection(self.broker.url, BrokerSettings())))
        self._connection.extents("readings")
        self._loop, self._forwarder = self.enter_context(asyncio.Runner()), Forwarder(self._connection)
        self.callback(lambda: self._loop.run(self._forwarder.close()))
        self.sent = self._stored_before = 0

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
        self._stored_before = self.sent
        self.worker.stop()
        self.start()

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def peak_megabytes(self) -> float:
        return (
            int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024e-6
        )

    def stored(self) -> None:
        while (
            self._stored_before + self.worker.metric("loadkin_readings_total", outcome="stored") < self.sent
        ):
            time.sleep(0.5)

    def compacted(self) -> None:
        """Waits for a pass that began after this call."""

        def passes() -> float:
            time.sleep(0.5)
            return float(self.worker.metric("loadkin_step_duration_seconds_count", step="compact"))

        before = passes()
        wait_for(lambda: passes() >= before + 2, "a compaction", 600)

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


def _half_hours(rig: _Rig, day: int) -> float:
    """The CPU seconds for a day in which each half hour's readings are stored before the next come."""
    began = rig.cpu()
    for first in range(48 * day, 48 * day + 48):
        rig.produce(first, 1)
        rig.stored()
    rig.compacted()
    return rig.cpu() - began


def first_day(size: Size) -> Iterable[Result]:
    """The first day of `month` alone."""
    meters = {"small": 5_000, "large": 100_000}[size]
    with _Rig(meters) as rig:
        rig.start()
        rig.worker.logged("Consuming")
        seconds = _half_hours(rig, 0)
        rig.worker.stop()
        for peer, each in rig.peers(min(600_000, rig.sent)):
            work = f"Kafka, {meters:,} meters that each report each half hour, for a day"
            yield Result(work, seconds, peer, each * rig.sent, note=_rate(rig.sent, seconds))


def month(size: Size) -> Iterable[Result]:
    """On the first and the last day each half hour is a commit. Between them, a message holds a day."""
    meters, days = {"small": 5_000, "large": 100_000}[size], 56
    with _Rig(meters) as rig:
        rig.start()
        rig.worker.logged("Consuming")
        idle, weekly, half_hourly = rig.megabytes(), [], []
        for day in range(days):
            if day in (0, days - 1):
                half_hourly.append(_half_hours(rig, day))
            else:
                rig.produce(48 * day, 48)
                rig.stored()
                if day % 7 == 6 or day == days - 2:
                    rig.compacted()
            if day == 0:
                peers = list(rig.peers(min(600_000, rig.sent)))
            if day % 7 == 6:
                weekly.append(rig.megabytes())
        for name, seconds in zip(("first", "last"), half_hourly, strict=True):
            for peer, each in peers:
                work = f"Kafka, {meters:,} meters that each report each half hour: the {name} day of {days}"
                yield Result(work, seconds, peer, each * 48 * meters, note=_rate(48 * meters, seconds))
        growth = ", ".join(f"{(each - idle) * 1000 / meters:.1f}" for each in weekly)
        # The state also has a summary of each week, which goes on growing for a year.
        rest = (364 - days) // 7 * 4 * Weeks.width(rig.homes.clock) / 1000
        note = f"KB a meter above the idle {idle:.0f} MB, by week: {growth}. A whole year adds {rest:.1f}"
        yield Result(f"The same {days} days in all", rig.cpu(), megabytes=rig.peak_megabytes(), note=note)
        rig.restart()
        rig.worker.logged("Consuming")
        began = time.monotonic()
        rig.produce(48 * days, 1)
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


CASES = {"single": single, "daily": daily, "first_day": first_day, "month": month, "http": http}
