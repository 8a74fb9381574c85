import gc
import weakref

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from kafka import TopicPartition

from loadkin.streams.kafka.bundles import Unpacker, _Response


def test_a_fetch_is_freed_without_the_cycle_collector():
    builder, part = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1000), TopicPartition("readings", 0)
    builder.append(0, 1, None, b"{}", [])
    response = _Response(bytes(builder.build()))
    records = fetcher.PartitionRecords(part, response, [], 0, None, None, True, 0)
    results = Unpacker(None)
    results[part] = fetcher.FetchResult(part, assignment=None, partition_records=records, backoff=0)
    held = weakref.ref(response)
    gc.disable()
    try:
        assert [bundle.next_offset for bundle in records] == [1]
        del response, records, results[part]
        assert held() is None
    finally:
        gc.enable()
