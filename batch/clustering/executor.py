"""Where chunks run: here, one after another, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol, TypeVar

from loadkin.errors import SettingError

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
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
