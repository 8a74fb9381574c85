import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing

import numpy as np
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from kafka import KafkaProducer, TopicPartition

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.saving import save_runs
from loadkin.errors import SettingError
from loadkin.meters.panel import PanelReadings, long_frame
from loadkin.meters.store.schemas.service import REJECTED
from loadkin.meters.weather import read_weather
from loadkin.settings.service import BrokerSettings
from loadkin.streams.kafka.connection import BrokerError, Connection
from tests.loads import LONDON, MONDAY, between, held, homes
from tests.runs.archive import drafts, latest_forecast
from tests.service.broker import PASSWORD, USER, wait_for
from tests.service.processes import Service, encoded
from tests.service.topics import QUICK, drained, read_topic
from tests.support import ROOT, program

SLOT = LONDON.midnight(MONDAY)


def reading(meter, kwh=1):
    return encoded({"meter_id": meter, "timestamp": "2024-03-04T00:00:00Z", "kwh": kwh})


def test_over_tls_and_sasl_from_files_and_http_to_published_results(
    broker, make_store, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("LOADKIN_KAFKA_PASSWORD", PASSWORD)
    store, panel = make_store(), homes(16, 10)
    panel.kwh[15, : 9 * 48] = np.nan
    secure = [broker.secure_url, "--topic-prefix", "secure", "--kafka-user", USER, "--kafka-ca", broker.ca]
    long_frame(between(panel, SLOT, SLOT + 9 * 48), LONDON).write_csv(tmp_path / "days.csv")
    (tmp_path / "local.csv").write_text(
        "meter_id,timestamp,kwh\nA,2024-07-01 00:00,1\nA,2024-07-01 00:30,1\n"
    )
    assert "give --timezone" in cli("replay", tmp_path / "local.csv", "--to", *secure).err
    assert "Sent 6,480 readings" in cli("replay", tmp_path / "days.csv", "--to", *secure).out
    with Service(store, "--broker", *secure, *QUICK, "--clusters", 3) as service:
        service.logged("Forecast 2024-03-13 for 15 meters")
        last = [
            {"meter_id": meter, "timestamp": "2024-03-13T00:00:00Z", "kwh": kwh[-48:].tolist()}
            for meter, kwh in zip(panel.meters, panel.kwh, strict=True)
        ]
        service.post(
            [{"timestamp": "2024-03-14T12:00:00Z", "celsius": 9, "issued_at": "2024-03-13T06:00:00Z"}],
            "/v1/weather",
        )
        receipt = service.post([*last, b"oops"]).json
        service.logged("Forecast 2024-03-14 for 16 meters")
        wait_for(lambda: "M0015" in dict(read_topic(broker, "secure.clusters")), "the newcomer's cluster")
        wait_for(lambda: len(read_topic(broker, "secure.forecasts")) == 8, "the forecasts")
        clustering, clusters = read_clustering(store), dict(read_topic(broker, "secure.clusters"))
        save_runs(store, drafts(store, [latest_forecast(store).day], line="auto"))
        wait_for(lambda: len(read_topic(broker, "secure.forecasts")) == 12, "the revised forecast")
        wait_for(lambda: service.metric("loadkin_consumer_lag_messages") == 0, "no lag")
        assert service.stop() == 0
    assert (receipt["accepted"], receipt["rejected"]) == (16, 1)
    assert held(store.readings.snapshot()) == held(PanelReadings(LONDON, panel))
    assert read_weather(store)["celsius"].to_list() == [9]
    assert PASSWORD not in service.log
    labels = clustering.labels_of(panel.meters[:15])
    assert [clusters[meter]["cluster"] for meter in panel.meters] == [*labels, labels[0]]
    assert clusters["M0015"] == {
        "schema": 1,
        "meter_id": "M0015",
        "cluster": labels[0],
        "name": clustering.name_of(labels[0]),
        "clustering": 1,
        "joined": True,
    }
    total = dict(read_topic(broker, "secure.forecasts"))["2024-03-14/total"]
    assert (total["schema"], total["timestamp"], total["meters"]) == (1, "2024-03-14T00:00:00Z", 16)
    assert total["forecast"] == pytest.approx(latest_forecast(store).load[0], abs=1e-4)


def test_a_wrong_password_or_an_unknown_certificate_is_refused(broker, monkeypatch):
    monkeypatch.setattr("loadkin.streams.kafka.connection.PATIENCE_SECONDS", 1)
    for password, trusted in (("wrong-one", broker.ca), (PASSWORD, None)):
        monkeypatch.setenv("LOADKIN_KAFKA_PASSWORD", password)
        with pytest.raises(BrokerError) as refusal:
            Connection(broker.secure_url, BrokerSettings(kafka_user=USER, kafka_ca=trusted)).extents(
                "readings"
            )
        assert password not in str(refusal.value)
    with pytest.raises(SettingError, match="in the clear"):
        Connection("kafka://broker.invalid:9092", BrokerSettings(kafka_user=USER, kafka_mechanism="PLAIN"))


class _RawHeader(str):
    def encode(self, *_):
        return b"\xff"


async def produce_oddly(broker, topic):
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        async with AIOKafkaProducer(bootstrap_servers=broker.address, compression_type=codec) as producer:
            await producer.send_and_wait(topic, reading(codec) + b" " * 999)
    async with AIOKafkaProducer(bootstrap_servers=broker.address, transactional_id="odd") as producer:
        for meter, end in (
            ("aborted", producer.abort_transaction),
            ("committed", producer.commit_transaction),
        ):
            await producer.begin_transaction()
            await producer.send_and_wait(topic, reading(meter))
            await end()
    async with AIOKafkaProducer(bootstrap_servers=broker.address) as producer:
        for value, stamp in (
            (reading("stamped", 2), 2000),
            (reading("stamped", 1), 1000),
            (None, None),
            (b"x" * 600_000, None),
        ):
            await producer.send_and_wait(topic, value, b"key", timestamp_ms=stamp)
        records = producer.create_batch()
        records._builder = _DefaultRecordBatchBuilderPy(2, 0, False, -1, -1, 0, 9999)
        for meter, headers in (("before", []), ("poison", [(_RawHeader("k"), b"")]), ("behind", [])):
            records.append(key=None, value=reading(meter), timestamp=None, headers=headers)
        await (await producer.send_batch(records, topic, partition=0))
        await producer.send_and_wait(topic, reading("after"))


def test_whatever_producers_and_administrators_do_to_the_topic(broker, admin, make_store):
    """This is also the contract test of the private parts of Faust and aiokafka that the transport uses."""
    store, topic = make_store(), "odd.readings"
    connection = Connection(broker.url, BrokerSettings(topic_prefix="odd", partitions=1))
    options = ["--broker", broker.url, "--topic-prefix", "odd", "--partitions", 1, *QUICK]

    def meters():
        drained(store, connection)
        return {meter: kwh for (meter, _), kwh in held(store.readings.snapshot()).items()}

    def produce(*names):
        with closing(KafkaProducer(bootstrap_servers=broker.address, linger_ms=200)) as producer:
            sent = [producer.send(topic, reading(name)) for name in names]
            return sent[0].get().offset

    admin.create_topics({topic: {"num_partitions": 1}}, wait_for_metadata=True)
    asyncio.run(produce_oddly(broker, topic))
    with closing(connection):
        with Service(store, *options) as service:
            expected = dict.fromkeys(
                ["gzip", "snappy", "lz4", "zstd", "committed", "before", "poison", "behind", "after"], 1
            )
            assert meters() == expected | {"stamped": 1}
            assert service.stop() == 0
        rejected = store.table(REJECTED).read().sort("offset")
        assert rejected["reason"].to_list() == ["empty", "too_large"]

        first = produce("dropped", "dropped too", "kept")
        admin.delete_records({TopicPartition(topic, 0): first + 2})
        with Service(store, *options) as service:
            service.logged(f"READINGS ARE LOST: Kafka dropped offsets {first} to {first + 1} of odd.readings")
            assert meters().keys() - expected.keys() == {"stamped", "kept"}
            assert service.metric("loadkin_lost_messages_total") == 2
            wait_for(
                lambda: admin.list_group_offsets("odd")["odd"][TopicPartition(topic, 0)].offset == first + 3,
                "lag",
            )

            admin.delete_topics([topic])
            service.logged("odd.readings partition 0 was recreated")
            produce(*(again := [f"again{number}" for number in range(30)]))
            assert meters().keys() >= set(again)
            assert service.metric("loadkin_topic_resets_total") == 1


def test_the_compose_file_is_valid_and_its_commands_work_here(broker, tmp_path):
    env = os.environ | {
        "LOADKIN_TOKEN": "a-token",
        "PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}",
    }
    output = subprocess.check_output(
        [program("docker-compose"), "config", "--format", "json"], cwd=ROOT, env=env
    )
    services = json.loads(output)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    mounts = [mount for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert all(os.path.isdir(mount["source"]) for mount in mounts)

    def command(name):
        words = services[name]["command"]
        for there, here in (
            ("/data", tmp_path),
            ("kafka://kafka:9092", broker.url),
            ("0.0.0.0", "127.0.0.1"),
        ):
            words = [word.replace(there, str(here)) for word in words]
        return ["0" if word == "6066" else word for word in words]

    subprocess.run(command("init"), env=env, check=True)
    with ExitStack() as stack:
        workers = []
        for name in ("worker1", "worker2"):
            _, serve, _, store, *options = command(name)
            workers.append(
                stack.enter_context(
                    Service(store, *options, command=serve, env=services[name]["environment"])
                )
            )
        stack.callback(stack.enter_context(subprocess.Popen(command("feed"), env=env)).kill)
        wait_for(
            lambda: all(each.metric("loadkin_households") for each in workers), "both workers to have meters"
        )
        wait_for(lambda: read_topic(broker, "loadkin.forecasts"), lambda: workers[0].log + workers[1].log)
        for worker in workers:
            assert worker.ask("/healthz").status == 200
            assert (
                worker.ask("/v1/forecasts/latest", headers={"Authorization": "Bearer a-token"}).status == 200
            )
