"""Makes aiokafka hand over each record batch whole.

It would run a generator and build a dataclass for every record, which takes longer than all the rest of a
reading's way to the store. Its checks of checksums, positions and aborted transactions still run, once a
batch. This leans on the fetcher's private parts, so aiokafka is pinned and tests/service checks the result.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.errors import UnsupportedCodecError

from loadkin.meters.runs import now_micros
from loadkin.streams.intake.decoding import Kind, Messages
from loadkin.streams.kafka.connection import Partition

_VALUE, _TIME = attrgetter("value"), attrgetter("timestamp")


def fetch_whole_batches(consumer: Any) -> None:
    """From now on the started consumer's `getmany` gives bundles in place of records."""
    consumer._fetcher._records = _Results()


def messages_of(bundles: list["_Bundle"], kind: Kind, part: Partition) -> Messages:
    records: list[Any] = []
    unreadable: list[int] = []
    for bundle in bundles:
        records += bundle.records
        unreadable += bundle.unreadable
    try:
        times = np.fromiter(map(_TIME, records), np.int64, len(records))
    except TypeError:
        times = np.array([record.timestamp or 0 for record in records], np.int64)
    # A producer may stamp its records with no time, or with one that would outrank every correction.
    now = now_micros()
    received = np.where((times > 0) & (times < now // 1000 + 3_600_000), 1000 * times, now)
    values = list(map(_VALUE, records))
    return Messages(kind, values, received, *part, lambda place: records[place].offset, unreadable)


class _Results(dict[Any, Any]):
    def __setitem__(self, partition: Any, result: Any) -> None:
        if type(result) is FetchResult:
            unpacker = result._partition_records
            unpacker._records = _Batches(unpacker._records, unpacker.next_fetch_offset)
            unpacker._consumer_record = lambda _, bundle: bundle
        super().__setitem__(partition, result)


class _Batches:
    def __init__(self, records: Any, first: int) -> None:
        self.has_next, self._next, self._first = records.has_next, records.next_batch, first

    def next_batch(self) -> Any:
        batch = self._next()
        return batch if batch.is_control_batch else _Bundle(batch, self._first)


class _Bundle:
    """To aiokafka it is a batch, and also that batch's only record."""

    is_control_batch = False

    def __init__(self, batch: Any, first: int) -> None:
        self._batch, self._first = batch, first
        self.next_offset: int = batch.next_offset
        self.offset = self.next_offset - 1
        self.records: list[Any] = []
        self.unreadable = range(0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator["_Bundle"]:
        try:
            self.records.extend(self._batch)
        except (UnsupportedCodecError, MemoryError):
            raise
        except Exception:
            # The checksum was right, so a producer wrote this, and reading it again would fail again.
            after = self.records[-1].offset + 1 if self.records else self._batch.base_offset
            self.unreadable = range(max(after, self._first), self.next_offset)
        if self._batch.base_offset < self._first:
            self.records = [record for record in self.records if record.offset >= self._first]
        yield self
