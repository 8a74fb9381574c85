"""Looking after the store from a running worker: damage, small files, old files and a full disk."""

import logging
import math
import time

from loadkin.meters.store import DamageError, Store
from loadkin.streams.health import DAMAGED, UNWRITABLE
from loadkin.streams.intake.rejects import delete_old_rows
from loadkin.streams.metrics import Metrics

log = logging.getLogger(__name__)

_EXPIRE_SECONDS, _EXPIRE_SECONDS_WHEN_FULL = 3600, 5


class Upkeep:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self._expired_at, self._keep_days = -math.inf, store.settings.keep_days

    def check_for_damage(self) -> None:
        try:
            damage = self._store.damage()
        except DamageError as error:
            damage = [str(error)]
        self._metrics.damaged_files.set(len(damage))
        if damage:
            self._metrics.health.fail(DAMAGED, " ".join(damage[:5]))
        else:
            self._metrics.health.recover(DAMAGED)

    def compact(self) -> None:
        # A merge writes before it frees anything, so it would only take the room that commits wait for.
        if UNWRITABLE not in self._metrics.health.problems:
            with self._metrics.step_seconds.labels("compact").time():
                self._store.compact()

    def expire(self, *, leads: bool) -> None:
        """The leader does it hourly, and when `configure` has changed how long readings are kept.

        While commits fail, every worker does it often: on a full disk none can claim a partition and lead.
        """
        full, keep_days = UNWRITABLE in self._metrics.health.problems, self._store.settings.keep_days
        waited = time.monotonic() - self._expired_at
        due = leads and (waited >= _EXPIRE_SECONDS or keep_days != self._keep_days)
        if due or (full and waited >= _EXPIRE_SECONDS_WHEN_FULL):
            with self._metrics.step_seconds.labels("expire").time():
                if deleted := self._store.expire():
                    log.info(
                        "Deleted %d files that were replaced, never committed or past --keep-days.", deleted
                    )
                if not full:
                    delete_old_rows(self._store)
                    self._keep_days = keep_days
            self._expired_at = time.monotonic()
