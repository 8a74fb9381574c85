"""The `loadkin` command for the fault run.

It does its imports, waits for the file $START_FILE, does its chores often, and dies by SIGKILL at the step
that the file $CRASH_FILE comes to name.
"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import loadkin.api.serve
import loadkin.streams.kafka.consumer
import loadkin.web.intake  # noqa: F401
from loadkin.cli import main
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.readings import ReadingsTable
from loadkin.streams import worker
from loadkin.streams.kafka.publishing import Publisher
from loadkin.streams.kafka.transport import Member
from loadkin.streams.state.writer import StateWriter

# Death comes on entering the method, if the condition holds for its arguments.
STEPS = {
    "after the rejects": (StateWriter, "commit", lambda batches, positions: batches),
    "after the file": (
        Log,
        "_append",
        lambda change: change.added and any("kafka/" in name for name in change.marks),
    ),
    "after the log": (StateWriter, "_take", lambda periods: periods),
    "after the state": (Member, "report", lambda positions: True),
    "in a compaction": (ReadingsTable, "swap", lambda plan, **how: not how.get("revise")),
    "before publishing": (Publisher, "_send", lambda name, *_: name == "forecasts"),
}


def _plant(step, owner, name, applies):
    method, order = getattr(owner, name), Path(os.environ["CRASH_FILE"])

    def fatal(self, *args, **kwargs):
        with suppress(FileNotFoundError):
            if applies(*args, **kwargs) and order.read_text() == step:
                order.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
        return method(self, *args, **kwargs)

    setattr(owner, name, fatal)


def _hurry_chores():
    repeat, worker._LONGEST_PAUSE_SECONDS = worker.Worker._repeat, 1
    worker.Worker._repeat = lambda self, job, seconds, *rest, **how: repeat(
        self, job, min(seconds, 1), *rest, **how
    )


if __name__ == "__main__":
    for step, where in STEPS.items():
        _plant(step, *where)
    _hurry_chores()
    while not os.path.exists(os.environ["START_FILE"]):
        time.sleep(0.05)
    main()
