"""What a store remembers of erased households: a keyed hash of each ID, and the time.

They are marks of the readings table, so that a commit of readings can check them as it commits.
"""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime

from loadkin.meters.clock import utc_time
from loadkin.meters.runs import now_micros
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.state import REVISION, Change, State

ERASURES = "loadkin/erasures"
"""The mark that grows as an erasure begins, and as it ends."""
_LAST, _KEY = "loadkin/last erasure", "loadkin.erasureKey"


class Erasures:
    def __init__(self, log: Log) -> None:
        self._log = log

    def version(self) -> int:
        """A number that grows with each erasure."""
        return self._log.mark(ERASURES) or 0

    def last(self) -> int:
        """The time of the last erasure in microseconds since the epoch, or 0 if there was none."""
        return self._log.mark(_LAST) or 0

    def among(self, meters: Iterable[str]) -> dict[str, datetime]:
        """When each of `meters` that was erased was last erased."""
        return {meter: utc_time(at) for meter, at in self.times(meters).items()}

    def times(self, meters: Iterable[str]) -> dict[str, int]:
        """`among`, in microseconds since the epoch."""
        with self._log.latest() as state:
            key, marks = state.properties.get(_KEY), state.marks
        if key is None:
            return {}
        secret = bytes.fromhex(key)
        return {meter: at for meter in meters if (at := marks.get(_mark_of(meter, secret)))}

    def finish(self) -> None:
        """Tell workers that the store is clean, so that they rebuild their state and send tombstones."""
        self._log.commit(
            lambda state: Change(marks={ERASURES: state.marks[ERASURES] + 1, REVISION: state.version + 1})
        )

    def record(self, meters: Iterable[str]) -> None:
        """From now on, no writer stores these meters' readings of earlier times."""

        def attempt(state: State) -> Change:
            key, now = state.properties.get(_KEY) or secrets.token_hex(32), now_micros()
            marks = {_mark_of(meter, bytes.fromhex(key)): now for meter in meters}
            marks |= {ERASURES: state.marks.get(ERASURES, 0) + 1, _LAST: max(now, state.marks.get(_LAST, 0))}
            return Change(marks=marks, metadata=state.with_properties({_KEY: key}))

        self._log.commit(attempt)


def _mark_of(meter: str, key: bytes) -> str:
    digest = hashlib.blake2s(meter.encode(errors="surrogatepass"), key=key, digest_size=16)
    return f"loadkin/erased/{digest.hexdigest()}"
