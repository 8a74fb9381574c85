"""Looking into a broker's topics."""

import json
from contextlib import closing

from kafka import KafkaConsumer, TopicPartition

from loadkin.streams.kafka.connection import BrokerError
from loadkin.streams.kafka.ownership import stored_offset
from tests.service.broker import wait_for

QUICK = ["--commit-seconds", 0.2, "--session-seconds", 3, "--settle-seconds", 1]


def read_topic(broker, topic):
    """Every message's key and JSON value."""
    with closing(KafkaConsumer(bootstrap_servers=broker.address)) as consumer:
        consumer.assign([part := TopicPartition(topic, 0)])
        consumer.seek_to_beginning()
        records, stop = [], consumer.end_offsets([part])[part]
        while consumer.position(part) < stop:
            records += consumer.poll(500).get(part, [])
    return [(record.key.decode(), record.value and json.loads(record.value)) for record in records]


def drained(store, connection):
    def done():
        try:
            extents = connection.extents("readings", "weather", "inputs", "meters")
        except BrokerError:
            return False
        return all(stored_offset(store.readings, part, each) == each.stop for part, each in extents.items())

    wait_for(done, "the workers to store all that the topics hold")
