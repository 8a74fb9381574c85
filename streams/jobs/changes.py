"""Whether what a job saw has changed since, and has been still for long enough to do the job again."""

from dataclasses import dataclass, replace

from loadkin.batch.archive.runs import Versions
from loadkin.batch.jobs.forecast import input_versions
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS

_LONGEST_WAIT_SECONDS = 60
"""For a stream of changes to pause."""


def current_versions(store: Store) -> Versions:
    """Those of the tables themselves. For the clusterings that is not a clustering's number."""
    readings, clustering = store.readings.snapshot().version, store.table(CLUSTERINGS).version()
    return replace(input_versions(store), readings=readings, clustering=clustering)


@dataclass
class Changes:
    """Follows the inputs of a job. Readings from its `origin` on are none of them."""

    origin: int
    seen: Versions
    not_before: float = 0.0
    _first: float | None = None
    _last: float = 0.0
    _last_version: int = -1

    def ripe(self, store: Store, versions: Versions, now: float, quiet_seconds: float, settled: int) -> bool:
        """The `settled` version must include the changes too, since they may call for new clusters first."""
        if versions != self.seen:
            tables_changed = replace(self.seen, readings=versions.readings) != versions
            if tables_changed or self._readings_changed(store, versions):
                self._first, self._last = now if self._first is None else self._first, now
                self._last_version = versions.readings or 0
            self.seen = versions
        if self._first is None or now < self.not_before:
            return False
        quiet = now - self._last >= quiet_seconds and settled >= self._last_version
        return quiet or now - self._first >= _LONGEST_WAIT_SECONDS

    def _readings_changed(self, store: Store, versions: Versions) -> bool:
        if self.seen.readings is None or versions.readings is None:
            return True
        written, view = (
            store.readings.written(self.seen.readings, versions.readings),
            store.readings.snapshot(),
        )
        return written is None or any(view.reach(part).start < self.origin for part in written)
