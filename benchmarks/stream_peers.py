"""Quix Streams and Bytewax on a topic of readings, each keeping a count and a sum for every meter.

Run as `python benchmarks/stream_peers.py quix|bytewax ADDRESS TOPIC MESSAGES`. It prints the CPU seconds from
the first message to the last, so that start-up does not count. Neither peer stores the readings.
"""

import os
import sys
import time
from tempfile import mkdtemp
from typing import Any
from uuid import uuid4


class _Stopwatch:
    def __init__(self, messages: int) -> None:
        self._left, self._began = messages, 0.0

    def tick(self, *_: object) -> None:
        self._began = self._began or time.process_time()
        self._left -= 1
        if not self._left:
            print(time.process_time() - self._began, flush=True)
            os._exit(0)


def quix(address: str, topic: str, stopwatch: _Stopwatch) -> None:
    from quixstreams import Application

    def keep(reading: dict[str, Any], state: Any) -> None:
        count, total = state.get("kept", (0, 0.0))
        state.set("kept", (count + 1, total + (reading["kwh"] or 0.0)))
        stopwatch.tick()

    app = Application(
        address,
        consumer_group=uuid4().hex,
        auto_offset_reset="earliest",
        state_dir=mkdtemp(dir="."),
        loglevel="ERROR",
    )
    app.dataframe(app.topic(topic)).update(keep, stateful=True)
    app.run()


def bytewax(address: str, topic: str, stopwatch: _Stopwatch) -> None:
    import orjson
    from bytewax import operators
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.testing import run_main

    def keep(kept: tuple[int, float] | None, reading: dict[str, Any]) -> tuple[tuple[int, float], None]:
        count, total = kept or (0, 0.0)
        return (count + 1, total + (reading["kwh"] or 0.0)), None

    flow = Dataflow("readings")
    messages = operators.input("in", flow, KafkaSource([address], [topic]))
    readings = operators.map("decode", messages, lambda each: (each.key.decode(), orjson.loads(each.value)))
    operators.inspect("count", operators.stateful_map("keep", readings, keep), stopwatch.tick)
    run_main(flow)


if __name__ == "__main__":
    {"quix": quix, "bytewax": bytewax}[sys.argv[1]](*sys.argv[2:4], _Stopwatch(int(sys.argv[4])))
