"""Topics that loadkin did not make, and logs that are not what they were."""

import os
import signal
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from kafka import KafkaProducer, TopicPartition
from kafka.admin import ConfigResource

from loadkin.errors import SettingError
from loadkin.meters.portfolio.amend import add_entries
from loadkin.meters.portfolio.records import parse_record
from loadkin.meters.portfolio.register import Register
from loadkin.meters.store.schemas.register import REGISTER
from loadkin.meters.weather import read_inputs
from loadkin.settings.service import BrokerSettings
from loadkin.streams.health import DAMAGED
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.kafka.ownership import Claim
from loadkin.streams.kafka.truncation import cut_at
from tests.loads import MONDAY, held
from tests.service.broker import wait_for
from tests.service.processes import Service, encoded
from tests.service.topics import QUICK, drained

TIME = "2024-03-04T00:00:00Z"


def reading(meter, kwh=1, **more):
    return encoded({"meter_id": meter, "timestamp": TIME, "kwh": kwh} | more)


def produce(broker, topic, values, stamp=None):
    """Each in a record batch of its own."""
    with closing(KafkaProducer(bootstrap_servers=broker.address)) as producer:
        for value in values:
            producer.send(topic, value, timestamp_ms=stamp).get()


def stored(store):
    return {meter: kwh for (meter, _), kwh in held(store.readings.snapshot()).items()}


def connect(broker, prefix):
    return closing(Connection(broker.url, BrokerSettings(topic_prefix=prefix, partitions=1)))


def test_a_log_that_was_cut_and_has_grown_again_is_read_from_the_cut(broker, make_store):
    store, part = make_store(), TopicPartition("cut.readings", 0)
    options = ["--broker", broker.url, "--topic-prefix", "cut", "--partitions", 1, *QUICK, "--no-triggers"]
    with connect(broker, "cut") as connection, Service(store, *options) as service:
        service.logged("Consuming")
        produce(broker, part.topic, [reading(f"old{number}") for number in range(3)])
        flushed = broker.log_file(part.topic).stat().st_size
        produce(broker, part.topic, [reading(f"old{number}") for number in range(3, 8)])
        drained(store, connection)
        service.process.send_signal(signal.SIGSTOP)
        connection.close()
        broker.kill()
        os.truncate(broker.log_file(part.topic), flushed)
        broker.start()
        produce(broker, part.topic, [reading(f"new{number}") for number in range(8)])
        service.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "new7" in stored(store), lambda: service.log)
        assert set(stored(store)) == {f"{age}{number}" for age in ("old", "new") for number in range(8)}
        assert "cut.readings partition 0 was cut short, and is read from offset 3." in service.log
        assert service.metric("loadkin_topic_resets_total") == 1
        service.kill()

        extents = connection.extents("readings")
        position = Claim.take(store.readings, extents).positions[part]
        assert cut_at(connection, part, position, extents[part]) is None
        # As after a whole cluster was restored: the same epoch and offset hold other records.
        assert cut_at(connection, part, replace(position, checksum=7), extents[part]) == 0
        # Format 1 kept the offset alone.
        assert cut_at(connection, part, replace(position, offset=99, leader_epoch=-1), extents[part]) == 0


def test_topics_that_were_there_first(broker, admin, make_store):
    store, small = make_store(), {"num_partitions": 1, "configs": {"max.message.bytes": str(256 << 10)}}
    topics = {"first.readings": small, "first.clusters": {"num_partitions": 1}}
    admin.create_topics(topics, wait_for_metadata=True)
    now = int(1000 * time.time())
    produce(broker, "first.readings", [reading("A", 9)], now + 1_800_000)
    options = ["--broker", broker.url, "--topic-prefix", "first", *QUICK, "--no-triggers"]
    produce(broker, "first.readings", [reading("A", 1)], now - 60_000)
    with connect(broker, "first") as connection, Service(store, *options) as service:
        service.logged("Consuming")
        assert "exists with 1 partitions, not 6" in service.log
        many = [reading(f"M{number}", note="x" * 1000) for number in range(700)]
        receipt = service.post([*many, reading("large", note="x" * 300_000)]).json
        service.post([{"timestamp": TIME, "price": 2}], "/v1/inputs")
        produce(broker, "first.meters", [encoded({"meter_id": "A", "feeder": "F1"})])
        drained(store, connection)
    assert (receipt["accepted"], [error["reason"] for error in receipt["errors"]]) == (700, ["too_large"])
    assert (len(stored(store)), stored(store)["A"]) == (701, 1)
    assert read_inputs(store)["value"].to_list() == [2]
    assert Register.of(store).on(MONDAY, ["feeder"])["feeder"].to_list() == ["F1"]
    configs = admin.describe_configs([ConfigResource("topic", name) for name in topics])["topic"]
    assert configs["first.readings"]["message.timestamp.type"]["value"] == "LogAppendTime"
    assert configs["first.clusters"]["cleanup.policy"]["value"] == "compact"


def test_a_compacted_topic_of_readings_is_refused(broker, admin):
    compacted = {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}
    admin.create_topics({"lossy.readings": compacted}, wait_for_metadata=True)
    with connect(broker, "lossy") as connection, pytest.raises(SettingError, match="is compacted"):
        connection.prepare()


def test_a_session_that_the_broker_refuses_ends_the_worker_with_the_reason(broker, make_store):
    options = ["--broker", broker.url, "--topic-prefix", "brief", "--partitions", 1, "--session-seconds", 1]
    with Service(make_store(), *options) as service:
        service.logged("error: Kafka refuses --session-seconds 1.")
        assert service.process.wait(60) == 1


def test_the_keys_of_a_topic_leave_out_those_with_a_tombstone(broker):
    with connect(broker, "keys") as connection:
        assert connection.keys("clusters") == set()
        with connection.producing("clusters") as producer:
            producer.send([(b"A", b"1"), (b"B", b"1"), (b"A", None), (b"C", None), (b"C", b"2")])
        assert connection.keys("clusters") == {"B", "C"}


def test_a_damaged_register_holds_up_only_its_own_messages(broker, make_store):
    store = make_store()
    options = ["--broker", broker.url, "--topic-prefix", "hurt", "--partitions", 1, *QUICK, "--no-triggers"]
    add_entries(store, [parse_record({"meter_id": "A", "feeder": "F1"})])
    (path,) = Path(store.location, REGISTER.name).glob("*.parquet")
    whole = path.read_bytes()
    path.write_bytes(whole[:50])
    with connect(broker, "hurt") as connection, Service(store, *options) as service:
        service.logged("Consuming")
        produce(broker, "hurt.meters", [encoded({"meter_id": "A", "feeder": "F2"})])
        service.logged("Messages of meters cannot be stored")
        produce(broker, "hurt.meters", [encoded({"meter_id": "B", "feeder": "F3"})])
        produce(broker, "hurt.readings", [reading("A")])
        wait_for(lambda: stored(store), lambda: service.log)
        wait_for(lambda: service.ask("/healthz").json.get("problems") == [DAMAGED], "the health check")
        path.write_bytes(whole)
        drained(store, connection)
    assert sorted(Register.of(store).on(MONDAY, ["feeder"])["feeder"]) == ["F2", "F3"]
