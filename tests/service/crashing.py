"""The `loadkin` command, which dies by SIGKILL at the step that the file $CRASH_FILE comes to name."""

import os
import signal
from pathlib import Path

from loadkin.cli import main
from loadkin.meters.store.readings import ReadingsTable
from loadkin.streams.kafka.publishing import Publisher
from loadkin.streams.kafka.transport import Member
from loadkin.streams.state.households import Households
from loadkin.streams.state.writer import StateWriter

# Death comes on entering the method, if the condition holds for its arguments.
STEPS = {
    "after the rejects": (StateWriter, "commit", lambda batches, marks: batches),
    "after the file": (ReadingsTable, "_commit", lambda segments, **how: segments and how.get("marks")),
    "after the log": (Households, "take", lambda periods: periods),
    "after the state": (Member, "report", lambda offsets: True),
    "in a compaction": (ReadingsTable, "_commit", lambda segments, **how: how.get("replacing")),
    "before publishing": (Publisher, "_send", lambda name, *_: name == "forecasts"),
}


def _plant(step, owner, name, applies):
    method, order = getattr(owner, name), Path(os.environ["CRASH_FILE"])

    def fatal(self, *args, **kwargs):
        if applies(*args, **kwargs) and order.exists() and order.read_text() == step:
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return method(self, *args, **kwargs)

    setattr(owner, name, fatal)


if __name__ == "__main__":
    for step, where in STEPS.items():
        _plant(step, *where)
    main()
