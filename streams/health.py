"""What fails a worker's health check. The sentences name no path or address, as anyone may read them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

UNWRITABLE = "The store does not take commits."
DAMAGED = "The store is damaged: run `loadkin verify`."
UNREACHABLE = "Kafka cannot be reached."
UNREADABLE = "Kafka does not deliver the topics."
OUTSIDE = "The worker is not in its consumer group."
FORECASTS_STOPPED = "Forecasts have stopped."

_STUCK_SECONDS = 120


class Health:
    def __init__(self) -> None:
        self._failing: set[str] = set()
        self._begun: dict[str, float] = {}

    @property
    def problems(self) -> list[str]:
        stuck = {problem for problem, at in self._begun.items() if time.monotonic() - at > _STUCK_SECONDS}
        return sorted(self._failing | stuck)

    def fail(self, problem: str, cause: object) -> None:
        """Logs when a problem begins, and not each time that it is met again."""
        if problem not in self._failing:
            log.error("%s %s", problem, cause)
        self._failing.add(problem)

    def recover(self, problem: str) -> None:
        if problem in self._failing:
            log.info("This is over: %s", problem)
        self._failing.discard(problem)

    @contextmanager
    def unless_stuck(self, problem: str) -> Iterator[None]:
        """`problem` holds while the block has taken too long."""
        self._begun[problem] = time.monotonic()
        try:
            yield
        finally:
            self._begun.pop(problem, None)
