"""Readings into the store, and from there into the households' state. No Faust here."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from loadkin.batch.features.rolling import Features, Window
from loadkin.meters.runs import Runs
from loadkin.meters.store import Store
from loadkin.meters.store.readings import Commit, Marks
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.state.households import Households


@dataclass(frozen=True)
class Kept:
    """Features, and the readings that they agree with."""

    readings: Snapshot
    features: Features | None


class Keeper:
    """Safe to call from several threads."""

    def __init__(self, store: Store, settings: ClusterSettings) -> None:
        self._store, self._settings = store, settings
        self._lock = threading.Lock()
        self._followed = store.readings.snapshot()
        self._own: set[str] = set()
        self._households = Households(self._followed, settings)

    def __len__(self) -> int:
        """How many meters have state here."""
        return len(self._households)

    def commit(self, batches: Sequence[Runs], marks: Marks | None = None) -> Commit:
        """The readings are on disk when this returns. If it raises, the state has not taken them."""
        with self._lock:
            commit = self._store.readings.commit(batches, marks)
            self._households.take(commit.periods)
            self._own.update(segment.path for segment in commit.segments)
            return commit

    def kept(self, origin: int) -> Kept:
        """The features at `origin` of the meters that have come through here."""
        # After a restart a year has to be read back, so commits get a turn between its parts. The parts are
        # counted, or a steady flow of corrections would never let this end.
        parts = self._settings.history_days // 28
        while True:
            with self._lock:
                readings = self._follow()
                if self._settings.blocks != "weekly":
                    return Kept(readings, None)
                window = Window.before(origin, readings, self._settings)
                if not (parts and self._households.warm(readings, window)):
                    return Kept(readings, self._households.features(readings, window))
            parts -= 1
            time.sleep(0.001)

    def roll(self, day: int) -> None:
        """No origin before `day` will be asked for."""
        with self._lock:
            self._follow()
            self._households.roll(day)

    def forget(self) -> None:
        """Let go of every meter. One that has another reading is rebuilt from the store."""
        with self._lock:
            self._households = Households(self._follow(), self._settings)

    def _follow(self) -> Snapshot:
        """Catch up with what other writers have committed."""
        readings = self._store.readings.snapshot()
        written = self._store.readings.written(self._followed.version, readings.version)
        if written is None:
            self._households = Households(readings, self._settings)
        for segment in written or ():
            if segment.path not in self._own:
                self._households.doubt(readings.reach(segment), readings.meters_in(segment))
        self._followed, self._own = readings, set()
        return readings
