"""Which of the readings that a writer is given the store may hold."""

import unicodedata
from dataclasses import replace

import numpy as np

from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs, Tally, now_micros
from loadkin.meters.store.erasures import Erasures
from loadkin.settings.store import StoreSettings

LONG_AGO = -(1 << 40)


def first_kept_slot(settings: StoreSettings, clock: Clock) -> int:
    """The store keeps today and the `keep_days` local days before it."""
    if settings.keep_days is None:
        return LONG_AGO
    return clock.midnight(clock.day_of(clock.slot_at(now_micros())) - settings.keep_days)


class Admission:
    """The rules as they are when a write begins. Its commit must check that no erasure has come since."""

    def __init__(self, erasures: Erasures, settings: StoreSettings, clock: Clock) -> None:
        self.erasures_seen = erasures.version()
        self.dropped = Tally()
        self._erasures, self._clock = erasures, clock
        self._last_erasure, self._first_kept = erasures.last(), first_kept_slot(settings, clock)

    def admit(self, runs: Runs) -> Runs:
        """With composed IDs, and without the readings that have expired or are of an erased household."""
        runs = with_composed_ids(runs)
        kept = runs.since(self._first_kept)
        if kept is not runs:
            self.dropped += Tally(expired=runs.readings - kept.readings)
        # Live readings are later than the last erasure, which spares them the hashing.
        if (
            not (self._last_erasure and len(kept))
            or self._clock.micros(kept.span.start) >= self._last_erasure
        ):
            return kept
        if not (erased := self._erasures.times(kept.meters)):
            return kept
        first = [self._clock.slot_at(erased[m] - 1) + 1 if m in erased else LONG_AGO for m in kept.meters]
        allowed = kept.since(np.array(first, np.int64)[kept.meter])
        self.dropped += Tally(erased=kept.readings - allowed.readings)
        return allowed


def with_composed_ids(runs: Runs) -> Runs:
    """IDs that differ only in their Unicode form become one meter."""
    if unicodedata.is_normalized("NFC", "\n".join(runs.meters)):
        return runs
    numbers: dict[str, int] = {}
    place = np.array(
        [numbers.setdefault(unicodedata.normalize("NFC", m), len(numbers)) for m in runs.meters], np.int32
    )
    limits = None
    if runs.wraps_at is not None:
        limits, known = np.full(len(numbers), np.nan), ~np.isnan(runs.wraps_at)
        limits[place[known]] = runs.wraps_at[known]
    return replace(runs, meters=list(numbers), meter=place[runs.meter], wraps_at=limits)
