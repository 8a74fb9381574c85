"""Real readings as an untidy live feed, and what a store must hold after it."""

import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from kafka.errors import KafkaError

from loadkin.streams.kafka.connection import BrokerError
from tests.service.processes import encoded

FIRST = datetime(2013, 1, 1, tzinfo=UTC)
STEP = timedelta(minutes=30)
_METERS, _YEAR, _SLOTS_A_SEND, _PAUSE_SECONDS = 40, 364 * 48, 6, 0.25


def message(meter, slot, kwh):
    """`slot` counts from `FIRST`."""
    return {"meter_id": meter, "timestamp": (FIRST + int(slot) * STEP).isoformat(), "kwh": kwh}


class Feed(threading.Thread):
    """Sends three hours at a time, with repeats, corrections, outdated values, late and bad messages."""

    def __init__(self, london, connection, seed):
        super().__init__(daemon=True)
        rows = pl.scan_parquet(london).filter(
            pl.col("timestamp").is_between(FIRST, FIRST + (_YEAR - 1) * STEP)
        )
        meters = rows.filter(timestamp=FIRST).select("meter_id").sort("meter_id").head(_METERS).collect()
        slot = (pl.col("timestamp") - FIRST).dt.total_minutes() // 30
        rows = rows.join(meters.lazy(), "meter_id").select("meter_id", slot=slot, kwh="kwh").collect()
        self.meters, self._kwh = meters["meter_id"].to_list(), np.full((_METERS, _YEAR), np.nan)
        self._kwh[rows["meter_id"].replace_strict(self.meters, range(_METERS)), rows["slot"]] = rows["kwh"]
        self._connection, self._rng = connection, np.random.default_rng(seed)
        self._late, self._enough, self._producing, self._producer = [], threading.Event(), ExitStack(), None
        self.slots, self.bad = 0, []
        self.expected = np.full((_METERS, 10 * _YEAR), np.nan, np.float32)
        self.paused = threading.RLock()
        """Nothing but what its holder sends goes out."""

    def run(self):
        while not self._enough.wait(_PAUSE_SECONDS):
            self.advance()

    def close(self):
        self._enough.set()
        if self.is_alive():
            self.join()
        self._producing.close()
        self._producer = None

    def finish(self):
        """The day is ended and one more follows, with all that is still late."""
        self.close()
        self.advance(48 + -self.slots % 48, last=True)

    def advance(self, slots=_SLOTS_A_SEND, last=False):
        with self.paused:
            rng, first, messages = self._rng, self.slots, []
            for row in range(_METERS):
                length = rng.choice([1, _SLOTS_A_SEND, slots])
                own = [self._reading(row, slot, length) for slot in range(first, first + slots, length)]
                (self._late if rng.random() < 0.05 else messages).extend(own)
            if last or rng.random() < 0.2:
                messages, self._late = messages + self._late, []
            row, slot = rng.integers(_METERS), rng.integers(first + slots - 2)
            messages.append(messages[rng.integers(len(messages))])
            messages.append(message(self.meters[row], slot, [round(rng.random(), 3), None, 0.5]))
            messages.append(message(self.meters[row], slot, 0.9) | {"updated_at": FIRST.isoformat()})
            self.bad.append(f"bad {first}")
            self.send([*messages, self.bad[-1].encode()])
            for each in messages:
                self._expect(each)
            self.slots += slots

    def send(self, messages):
        """These are not counted into `expected`."""
        keys = [each["meter_id"].encode() if isinstance(each, dict) else each for each in messages]
        with self.paused:
            while True:
                try:
                    self._producer = self._producer or self._producing.enter_context(
                        self._connection.producing("readings")
                    )
                    return self._producer.send(zip(keys, map(encoded, messages), strict=True))
                except (BrokerError, KafkaError):
                    self._producer = None
                    self._producing.close()

    def _expect(self, sent):
        row, first = (
            self.meters.index(sent["meter_id"]),
            (datetime.fromisoformat(sent["timestamp"]) - FIRST) // STEP,
        )
        for slot, value in enumerate(sent["kwh"] if isinstance(sent["kwh"], list) else [sent["kwh"]], first):
            if value is not None and ("updated_at" not in sent or np.isnan(self.expected[row, slot])):
                self.expected[row, slot] = value

    def _reading(self, row, slot, length):
        values = self._kwh[row, np.arange(slot, slot + length) % _YEAR].tolist()
        kwh = [None if np.isnan(value) else value for value in values]
        return message(self.meters[row], slot, kwh[0] if length == 1 else kwh)
