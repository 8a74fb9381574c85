"""Real readings as an untidy live feed, and what a store must hold after it."""

import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from loadkin.streams.kafka.connection import BrokerError
from tests.service.processes import encoded

FIRST = datetime(2013, 1, 1, tzinfo=UTC)
_STEP = timedelta(minutes=30)


class Feed(threading.Thread):
    """Sends a day at a time, with repeats, corrections, outdated values, late days and bad messages."""

    def __init__(self, london, connection, seed, seconds_a_day):
        super().__init__(daemon=True)
        rows = pl.scan_parquet(london).filter(pl.col("timestamp") >= FIRST)
        meters = rows.filter(timestamp=FIRST).select("meter_id").sort("meter_id").head(40)
        slot = (pl.col("timestamp") - FIRST).dt.total_minutes() // 30
        rows = rows.join(meters, "meter_id").select("meter_id", slot=slot, kwh="kwh").collect()
        self.meters, self._kwh = meters.collect()["meter_id"].to_list(), np.full((40, 366 * 48), np.nan)
        self._kwh[rows["meter_id"].replace_strict(self.meters, range(40)), rows["slot"]] = rows["kwh"]
        self._connection, self._rng, self._pause = connection, np.random.default_rng(seed), seconds_a_day
        self._late, self._enough = [], threading.Event()
        self.days, self.bad, self.expected = 0, [], {}

    def run(self):
        while not self._enough.wait(self._pause) and self.days < 360:
            self.send_day()

    def finish(self):
        """One more day follows, with all that is still late."""
        self._enough.set()
        self.join()
        self.send_day(last=True)

    def send_day(self, last=False):
        rng, first, messages = self._rng, 48 * self.days, []
        for row in range(len(self.meters)):
            length = rng.choice([1, 6, 48, 48])
            own = [self._reading(row, slot, length) for slot in range(first, first + 48, length)]
            (self._late if rng.random() < 0.05 else messages).extend(own)
        if last or rng.random() < 0.2:
            messages, self._late = messages + self._late, []
        for _ in range(5):
            row, slot = rng.integers(len(self.meters)), rng.integers(first + 44)
            messages.append(messages[rng.integers(len(messages))])
            messages.append(self._reading(row, slot, 4) | {"kwh": [round(rng.random(), 3), None, 0.5]})
            messages.append(self._reading(row, slot, 1) | {"kwh": 99, "updated_at": FIRST.isoformat()})
        self.bad.append(f"bad {self.days}")
        pairs = [(message["meter_id"].encode(), encoded(message)) for message in messages]
        pairs.insert(rng.integers(len(pairs)), (self.meters[self.days % 40].encode(), self.bad[-1].encode()))
        self._send(pairs)
        for message in messages:
            start, kwh = datetime.fromisoformat(message["timestamp"]), message["kwh"]
            for at, value in enumerate(kwh if isinstance(kwh, list) else [kwh]):
                key = message["meter_id"], start + at * _STEP
                if value is not None and not ("updated_at" in message and key in self.expected):
                    self.expected[key] = value
        self.days += 1

    def _reading(self, row, slot, length):
        kwh = [None if np.isnan(value) else value for value in self._kwh[row, slot : slot + length].tolist()]
        time = (FIRST + int(slot) * _STEP).isoformat()
        return {"meter_id": self.meters[row], "timestamp": time, "kwh": kwh[0] if length == 1 else kwh}

    def _send(self, pairs):
        while True:
            try:
                with self._connection.producing("readings") as producer:
                    return producer.send(pairs)
            except BrokerError:
                continue
