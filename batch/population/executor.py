"""Where chunks run: here, one after another, or on a Dask cluster."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from loadkin.errors import SettingError

log = logging.getLogger(__name__)

# A cluster that scales on demand starts its workers only once it has tasks, which can take minutes.
_CHECK_SECONDS, _PATIENCE_SECONDS = 2.0, 600.0

Task = TypeVar("Task")
Done = TypeVar("Done")


class Executor(Protocol):
    def __call__(self, work: Callable[[Task], Done], tasks: Iterable[Task], /) -> Generator[Done, None, None]:
        """The results in the order of the tasks, with only a few held at a time."""


def executor(scheduler: str | None) -> Executor:
    return _Dask(scheduler) if scheduler else _here


def _here(work: Callable[[Task], Done], tasks: Iterable[Task], /) -> Generator[Done, None, None]:
    # One chunk already uses every core of a machine.
    yield from map(work, tasks)


class _Dask:
    def __init__(self, address: str) -> None:
        self._address = address

    def __call__(self, work: Callable[[Task], Done], tasks: Iterable[Task], /) -> Generator[Done, None, None]:
        try:
            from distributed import Client
        except ImportError:
            raise SettingError("--scheduler needs Dask: install loadkin with its `dask` extra.") from None
        try:
            client: Any = Client(self._address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SettingError(f"Cannot reach a Dask scheduler at {self._address}: {error}") from None
        with client:
            pending: deque[Any] = deque()
            for task in tasks:
                pending.append(client.submit(work, task, pure=False, retries=2))
                if len(pending) > 2 * max(sum(client.nthreads().values()), 1):
                    yield self._result(client, pending.popleft())
            while pending:
                yield self._result(client, pending.popleft())

    def _result(self, client: Any, future: Any) -> Any:
        """Wait for as long as the scheduler has workers, and for a limited time while it has none."""
        idle_since = None
        while not future.done():
            if client.nthreads():
                idle_since = None
            elif idle_since is None:
                idle_since = time.monotonic()
                log.warning("The Dask scheduler at %s has no workers. Waiting for one.", self._address)
            elif time.monotonic() - idle_since > _PATIENCE_SECONDS:
                raise SettingError(
                    f"The Dask scheduler at {self._address} has had no workers for "
                    f"{_PATIENCE_SECONDS / 60:.0f} minutes. Start one with `dask worker {self._address} "
                    "--nthreads 1`, or leave out --scheduler."
                )
            with suppress(TimeoutError):
                future.exception(timeout=_CHECK_SECONDS)
        return future.result()
