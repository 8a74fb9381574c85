"""A view of the store that is worked out in a thread, once for each version of what it reads."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar

log = logging.getLogger(__name__)

Value = TypeVar("Value")

# A live feed changes the store all the time. So after slow work a view rests, for a multiple of the time
# that the work took: this bounds the share of a core that it takes from intake, whoever asks how often.
_SLOW_SECONDS = 0.5
_REST_WHEN_ASKED, _REST_WHEN_IDLE = 4, 100
_IDLE_CHECK_SECONDS = 10


@dataclass(frozen=True)
class Held(Generic[Value]):
    value: Value
    version: object


class Cached(Generic[Value]):
    """Call it only from the event loop."""

    def __init__(
        self,
        threads: Executor,
        version: Callable[[], object],
        compute: Callable[[], Value],
        finished: Callable[[Value], bool] = lambda _: True,
    ) -> None:
        """A value that is not `finished` is shown, and computed again though the version is the same."""
        self._threads, self._version, self._compute, self._finished = threads, version, compute, finished
        self._held: Held[Value] | None = None
        self._work: asyncio.Future[None] | None = None
        self._ended = self._cost = 0.0

    async def get(self) -> Value:
        """The newest value, however long it takes."""
        # Work that is under way may have read the store before this call.
        if self._work and not self._work.done():
            await asyncio.wait([self._work])
        if self._cost < _SLOW_SECONDS or self._rested(_REST_WHEN_ASKED):
            await self._refresh()
        assert self._held is not None
        return self._held.value

    async def within(self, seconds: float) -> Held[Value] | None:
        """The newest value if it comes in time, or else the one before, if any."""
        try:
            async with asyncio.timeout(seconds):
                await self.get()
        except TimeoutError:
            pass
        return self._held

    async def keep_warm(self) -> NoReturn:
        while True:
            unfinished = self._held is None or not self._finished(self._held.value)
            if self._rested(_REST_WHEN_ASKED if unfinished else _REST_WHEN_IDLE):
                try:
                    await self._refresh()
                except Exception as error:
                    # A page that needs the view tries again, and shows the error.
                    log.debug("A view could not be prepared: %s", error)
            await asyncio.sleep(1 if unfinished and self._held else _IDLE_CHECK_SECONDS)

    def _rested(self, factor: float) -> bool:
        return time.monotonic() >= self._ended + factor * self._cost

    async def _refresh(self) -> None:
        if self._work is None or self._work.done():
            self._work = asyncio.get_running_loop().run_in_executor(self._threads, self._update)
        await asyncio.shield(self._work)

    def _update(self) -> None:
        started, version = time.monotonic(), self._version()
        if self._held is None or self._held.version != version or not self._finished(self._held.value):
            self._held = Held(self._compute(), version)
            self._ended = time.monotonic()
            self._cost = self._ended - started
