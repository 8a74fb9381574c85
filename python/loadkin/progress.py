"""Progress of long work. The Python API is silent; the command turns the display on."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("loadkin.progress")

_QUIET_SECONDS = 5.0


@contextmanager
def progress(task: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that counts work done: a bar on a terminal, else a log line now and then."""
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            line = bar.add_task(task, total=total)
            yield lambda amount: bar.advance(line, amount)
        return

    done, said = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, said
        done += amount
        if time.monotonic() - said > _QUIET_SECONDS:
            said = time.monotonic()
            log.info("%s: %.0f%%", task, 100 * min(done / max(total, 1), 1))

    yield advance
