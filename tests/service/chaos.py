"""Faults, and operations on the store, under a live feed. The readings are checked after each one.

For a long random run: python -m tests.service.chaos --faults 200
"""

import argparse
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from loadkin.api.store import configure
from loadkin.api.upkeep import backup, forget, undo, verify
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import REJECTED
from loadkin.streams.health import DAMAGED, UNWRITABLE
from tests.service.broker import Broker, wait_for
from tests.service.crashing import STEPS
from tests.service.feed import FIRST, message
from tests.service.processes import encoded
from tests.service.rig import Rig

FAULTS = [
    *STEPS,
    *("add", "remove", "freeze", "restart_broker", "full_disk", "compact_and_import"),
    *("undo_import", "undo_span", "forget", "repair", "retention", "restore"),
]
_SLOW = ("restart_broker", "restore", "before publishing")
"""A random run draws these half as often."""


class Chaos(Rig):
    def __init__(self, broker, folder, seed):
        super().__init__(broker, folder, seed)
        self._random, self._struck = random.Random(seed), 0

    def strike(self, fault):
        self._struck += 1
        with self._blaming(f"fault {self._struck}, {fault}"):
            self._crash(fault) if fault in STEPS else getattr(self, fault)()
            self.check_readings()

    def end(self):
        with self._blaming("the check after all faults"):
            self.check_everything()

    def add(self):
        if len(self.workers) > 2:
            self.remove()
        self.start_worker().logged("Consuming partitions")

    def remove(self):
        if len(self.workers) == 1:
            self.add()
        worker = self._random.choice(self.workers)
        worker.logged("Serving on")
        assert self.retire(worker).stop() == 0

    def freeze(self):
        """Until the others have taken over its partitions and committed to them."""
        if len(self.workers) == 1:
            self.add()
        frozen = self._random.choice(self.workers)
        frozen.logged("Consuming partitions")
        frozen.process.send_signal(signal.SIGSTOP)
        self.feed.advance()
        with self.feed.paused:
            self.drain()
        before = len(frozen.lines)
        frozen.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "Consuming partitions" in "".join(frozen.lines[before:]), "the worker to rejoin")

    def restart_broker(self):
        # A worker that finds no broker as it starts says so and ends.
        for worker in self.workers:
            worker.logged("Consuming partitions")
        self.broker.kill()
        self.broker.start()

    def full_disk(self):
        """Every write stops after some bytes, often in the middle of a file."""
        self._limit_files(self._random.choice([0, 100, 700, 2000]))
        self._wait_for_problem(UNWRITABLE)
        self._limit_files(resource.RLIM_INFINITY)
        self._wait_for_health()

    def compact_and_import(self):
        meter, kwh = f"file{self._struck}", self._made_up(1)
        command = [sys.executable, "-m", "loadkin", "compact", "--store", self.store.location]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as compaction:
            self._import(Panel([meter], self.first + self.expired, kwh))
            self.store.compact(thorough=True)
        self.imported[meter] = np.append(np.full(self.expired, np.nan), kwh)
        assert compaction.returncode == 0

    def undo_import(self):
        number = self._import(
            Panel([*self.feed.meters[:5], "stranger"], self.first + self.expired, self._made_up(6))
        )
        self.progress()
        self.store.compact(thorough=self._random.random() < 0.5)
        undo(self.store, number)

    def undo_span(self):
        with self.feed.paused:
            self.drain()
            start, meters = datetime.now(UTC), [*self.feed.meters, *(f"made up {n}" for n in range(300))]
            self.feed.send([message(meter, self.feed.slots - 12, [7] * 12) for meter in meters])
            self.drain()
            end = datetime.now(UTC)
        self.progress()
        undo(self.store, start=start, end=end)

    def forget(self):
        meter = f"erased-{self._struck}-home"
        day = message(meter, self.feed.slots - 48, self._made_up(1)[0, :48].tolist())
        messages = [day, encoded(day)[:-1]]
        self.feed.send(messages)
        wait_for(lambda: meter in self.store.readings.snapshot().latest().meters, "the home's readings")
        forget(self.store, meter)
        self.feed.send(messages)
        with self.feed.paused:
            self.drain()
        assert not self.store.table(REJECTED).read()["message"].str.contains(meter).any()
        wait_for(lambda: not self._files_holding(meter), lambda: self._files_holding(meter), 20)

    def repair(self):
        """A file is cut short. What it held is imported again after the repair."""
        with self.feed.paused:
            self.drain()
            self.store.compact(thorough=True)
            path = Path(self.store.location, "readings", self.store.readings.snapshot().segments[0].path)
            path.write_bytes(path.read_bytes()[:100])
            self._wait_for_problem(DAMAGED)
            self.feed.advance()
            self.drain()
            assert not verify(self.store.location).sound
            assert verify(self.store.location, repair=True).sound
            self._import(self.expected())
        self._wait_for_health()

    def retention(self):
        """The workers apply it, and refuse what is older from then on."""
        if self.feed.slots - self.expired > 12 * 48:
            with self.feed.paused:
                self.expired += 48
                configure(self.store, keep_days=(datetime.now(UTC) - FIRST).days - self.expired // 48)
            wait_for(
                lambda: self.store.readings.snapshot().span.start >= self.first + self.expired,
                "readings to expire",
            )

    def restore(self):
        """From a backup made under the feed. Kafka still has what came after it."""
        backup(self.store, copy := self.folder / "backup")
        self.progress()
        for worker in list(self.workers):
            self.retire(worker).kill()
        Path(self.store.location).rename(lost := self.folder / "lost")
        shutil.rmtree(lost, ignore_errors=True)
        self.store = Store.open(copy.rename(self.store.location))
        self.start_worker()

    @contextmanager
    def _blaming(self, what):
        try:
            yield
        except Exception as error:
            raise AssertionError(f"Failed at {what}.\n{self.logs()}\nFailed at {what}: {error}") from error

    def _crash(self, step):
        def dead():
            return [worker for worker in self.workers if worker.process.poll() is not None]

        (self.folder / "crash").write_text(step)
        if step == "before publishing":
            self.feed.advance(48)
        for worker in wait_for(dead, "the crash", 200):
            assert self.retire(worker).process.returncode == -signal.SIGKILL
            self.start_worker()

    def _made_up(self, meters):
        return np.random.default_rng(self._struck).random((meters, 96)).round(3).astype(np.float32)

    def _import(self, panel):
        return self.store.readings.append([panel.runs(now_micros())]).import_id

    def _files_holding(self, text):
        words = ["grep", "--recursive", "--files-with-matches", "--no-messages", text, self.store.location]
        return subprocess.run(words, capture_output=True, text=True).stdout

    def _limit_files(self, size):
        """Permissions would not bind a test that runs as root."""
        for worker in self.workers:
            worker.logged("Serving on")
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def _wait_for_problem(self, problem):
        wait_for(
            lambda: any(problem in each.ask("/healthz").json.get("problems", ()) for each in self.workers),
            problem,
        )

    def _wait_for_health(self):
        wait_for(lambda: all(each.ask("/healthz").status == 200 for each in self.workers), "health")


def main():
    parser = argparse.ArgumentParser(
        description="Random faults under a live feed; fails if any result differs."
    )
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=FAULTS, help="draw from these faults")
    options = parser.parse_args()
    weights = [1 if fault in _SLOW else 2 for fault in options.only]
    faults = random.Random(options.seed).choices(options.only, weights, k=options.faults)
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Chaos(broker, folder, options.seed) as chaos,
    ):
        chaos.begin()
        for number, fault in enumerate(faults, 1):
            began = time.monotonic()
            chaos.strike(fault)
            print(
                f"{number}: {fault}, {time.monotonic() - began:.1f} s, day {chaos.feed.slots // 48}",
                flush=True,
            )
        chaos.end()
        print(f"Equal after {chaos.feed.slots // 48} days and {dict(Counter(faults))}")


if __name__ == "__main__":
    main()
