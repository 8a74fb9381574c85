"""Any amount of readings put into time order."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs
from loadkin.meters.store import Store
from loadkin.meters.store.staging import Staging


@dataclass(frozen=True)
class InTimeOrder:
    slots: int
    """About how many slots the periods span in all."""
    periods: Iterator[Runs]
    """Merged runs of up to 28 days each."""


@contextmanager
def in_time_order(batches: Iterable[Runs], clock: Clock) -> Iterator[InTimeOrder]:
    """Reads all of `batches` first. What does not fit in memory waits in a temporary store."""
    with TemporaryDirectory(prefix="loadkin-") as folder:
        staging = Staging(Store.create(folder, clock.timezone, f"{clock.minutes}min").readings.snapshot())
        for runs in batches:
            staging.add(runs)
        yield InTimeOrder(staging.slots, staging.drain())
