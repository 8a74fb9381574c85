"""Readings into the store, and from there into the households' state. No Faust here."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from loadkin.batch.features.rolling import Features, Window
from loadkin.batch.population.screening import Screened, screened
from loadkin.meters.runs import Runs
from loadkin.meters.store import DamageError, Store
from loadkin.meters.store.failures import ReplacedError
from loadkin.meters.store.readings import Commit, Marks
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.state.admission import Admission
from loadkin.streams.state.households import Households

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kept:
    """Features, and the readings that they agree with."""

    readings: Snapshot
    features: Features | None


class StateWriter:
    """Safe to call from several threads."""

    def __init__(self, store: Store, settings: ClusterSettings) -> None:
        self._store, self._settings = store, settings
        self._lock = threading.Lock()
        self.last: Commit | None = None
        """The last commit, until the worker finds that intake has paused and lets go of it."""
        self._start_afresh()

    def __len__(self) -> int:
        """How many meters have state here."""
        return len(self._households)

    def commit(self, batches: Sequence[Runs], positions: Marks | None = None) -> Commit:
        """The readings are on disk when this returns. If it raises, the state has not taken them."""
        with self._lock:
            commit = self.last = self._store.readings.commit(batches, positions)
            self._own_files.update(segment.path for segment in commit.segments)
            try:
                self._take(commit.periods)
            except MemoryError:
                log.error("Memory ran out, so the households' state is dropped. No reading is lost.")
                self._start_afresh()
            return commit

    def kept(self, origin: int) -> Kept:
        """The features at `origin` of the meters that have state here, without what screening sets aside.

        There are none if they need a damaged file. The reclustering then reads the store, and goes around it.
        """
        try:
            return self._kept(origin)
        except DamageError:
            self.reset()
            return Kept(self._followed, None)

    def _kept(self, origin: int) -> Kept:
        # After a restart a year has to be screened and read back. That is done in parts, with a pause for
        # commits between them. The parts are counted, or a steady flow of corrections would never end this.
        parts = self._settings.history_days // 14 + 2
        view: Screened | None = None
        while True:
            with self._lock:
                readings = self._follow()
                if self._settings.blocks != "weekly":
                    return Kept(readings, None)
                if view is None or view.version != readings.version:
                    view = screened(self._store, readings).among(self._households.rows).until(origin)
                window = Window.before(origin, readings, self._settings)
                if not (parts and self._households.warm(view, window)):
                    return Kept(readings, self._households.features(view, window))
            parts -= 1
            time.sleep(0.001)

    def roll(self, day: int) -> None:
        """No origin before `day` will be asked for."""
        with self._lock:
            self._follow()
            self._households.roll(day)
            self._admission.reset()

    def reset(self) -> None:
        """Let go of every meter. One that goes on reporting is rebuilt from the store."""
        with self._lock:
            self._start_afresh()

    def drop_if_revised(self) -> bool:
        """Let go of every meter if an undo, an erasure or a repair has taken readings away."""
        if revised := self._store.readings.revision() != self._followed.revision:
            self.reset()
        return revised

    def _start_afresh(self) -> None:
        self._followed = self._store.readings.snapshot()
        self._own_files: set[str] = set()
        self._households = Households(self._followed, self._settings)
        self._admission = Admission(self._store.clock)

    def _take(self, periods: Sequence[Runs]) -> None:
        split = self._admission.split(periods, self._households.rows)
        self._households.take(split.admitted, split.rows)
        for slots in split.left_out:
            # A meter that is let in later must read these from the store.
            self._households.invalidate(slots, [])

    def _follow(self) -> Snapshot:
        """Catch up with what other writers have committed."""
        readings = self._store.readings.snapshot()
        written = self._store.readings.written(self._followed.version, readings.version)
        try:
            for segment in written or ():
                if segment.path not in self._own_files:
                    self._households.invalidate(readings.reach(segment), readings.meters_in(segment))
        except (DamageError, ReplacedError):
            written = None
        if written is None:
            # Readings were taken away, as by an undo or an erasure, or it cannot be told what has changed.
            self._start_afresh()
        else:
            self._followed, self._own_files = readings, set()
        return self._followed
