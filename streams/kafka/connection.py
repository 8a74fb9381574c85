"""How to reach a Kafka cluster, and what kafka-python does there: topics, offsets and producing."""

import logging
import re
import ssl
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, TopicAlreadyExistsError

from loadkin.errors import LoadkinError, SettingError
from loadkin.settings.service import BrokerSettings, is_loopback, secret

PATIENCE_SECONDS = 10

# Both log each failed attempt, many a second, and at the level of debugging kafka-python logs the password.
for _client in ("kafka", "aiokafka"):
    logging.getLogger(_client).setLevel(logging.CRITICAL)


class BrokerError(LoadkinError):
    """Kafka cannot be reached, or refuses."""


class Partition(NamedTuple):
    topic: str
    partition: int


@dataclass(frozen=True)
class Extent:
    """The offsets that a partition holds."""

    topic_id: str
    """A topic that is deleted and made again has another."""
    first: int
    stop: int


class Connection:
    def __init__(self, url: str, settings: BrokerSettings) -> None:
        found = re.fullmatch(r"kafka(\+tls)?://([\w.\-:\[\],]+)/?", url)
        if not found:
            # The URL is not repeated, as it may hold a password.
            raise SettingError(
                "A broker is kafka://HOST:PORT or kafka+tls://HOST:PORT. "
                "A user goes in --kafka-user, and a password in the variable LOADKIN_KAFKA_PASSWORD."
            )
        self.url, self.settings, self.servers = url, settings, found[2].split(",")
        self.options = {"bootstrap_servers": self.servers, "client_id": "loadkin"}
        """Arguments that the clients of kafka-python and aiokafka all take."""
        self.options |= _security(self.servers, settings, tls=bool(found[1]))
        self._admin: Any = None
        self._lock = threading.Lock()

    def topic(self, name: str) -> str:
        return f"{self.settings.topic_prefix}.{name}"

    def extents(self, *names: str) -> dict[Partition, Extent]:
        """Those of every partition of some of loadkin's topics, which are made if they are absent."""
        with self._administering() as admin:
            topics = self._described(admin, names)
            ids = {
                TopicPartition(topic["name"], part["partition_index"]): str(topic.get("topic_id"))
                for topic in topics
                for part in topic["partitions"]
            }
            first, stop = (
                admin.list_partition_offsets(dict.fromkeys(ids, end))
                for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {Partition(*part): Extent(ids[part], first[part].offset, stop[part].offset) for part in ids}

    @contextmanager
    def producing(self, name: str) -> Iterator["Producer"]:
        self.extents(name)
        with self._errors():
            producer = KafkaProducer(**self.options, batch_size=256 << 10, linger_ms=20)
            try:
                yield Producer(producer, self.topic(name))
            finally:
                producer.close(timeout=1)

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def _described(self, admin: Any, names: Iterable[str]) -> list[dict[str, Any]]:
        # The broker's clock orders corrections, so that a producer's wrong clock cannot.
        incoming = {"message.timestamp.type": "LogAppendTime"}
        shapes = {
            "readings": (self.settings.partitions, incoming),
            "weather": (1, incoming),
            "forecasts": (1, {}),
            "clusters": (1, {"cleanup.policy": "compact"}),
        }
        wanted = {self.topic(name): shapes[name] for name in names}
        topics: list[dict[str, Any]] = admin.describe_topics(list(wanted))
        absent = [topic["name"] for topic in topics if not topic["partitions"]]
        for topic in absent:
            partitions, configs = wanted[topic]
            try:
                admin.create_topics({topic: {"num_partitions": partitions, "configs": configs}})
            except TopicAlreadyExistsError:
                continue
        if absent:
            admin.wait_for_topics(absent)
            topics = admin.describe_topics(list(wanted))
        return topics

    @contextmanager
    def _administering(self) -> Iterator[Any]:
        patience = 1000 * PATIENCE_SECONDS
        with self._lock, self._errors():
            try:
                self._admin = self._admin or KafkaAdminClient(
                    **self.options, request_timeout_ms=patience, bootstrap_timeout_ms=patience
                )
                yield self._admin
            except KafkaError:
                self.close()
                raise

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise BrokerError(f"Cannot use Kafka at {self.url}: {error}") from error


@dataclass(frozen=True)
class Producer:
    client: Any
    topic: str

    def send(self, messages: Iterable[tuple[bytes | None, bytes | None]]) -> None:
        """Send keys and values, and return once the brokers have them all."""
        sent = [self.client.send(self.topic, value, key) for key, value in messages]
        self.client.flush()
        for future in sent:
            future.get()


def _security(servers: list[str], settings: BrokerSettings, *, tls: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": "SSL" if tls else "PLAINTEXT"}
    if tls:
        try:
            options["ssl_context"] = context = ssl.create_default_context(cafile=settings.kafka_ca)
            if settings.kafka_cert:
                password = secret("KAFKA_KEY_PASSWORD") or ""
                context.load_cert_chain(settings.kafka_cert, settings.kafka_key, password)
        except OSError as error:
            raise SettingError(f"Cannot load --kafka-ca, --kafka-cert or --kafka-key: {error}") from None
    elif settings.kafka_ca or settings.kafka_cert:
        raise SettingError("Certificates for Kafka need a broker that begins with kafka+tls://.")
    if settings.kafka_user is None:
        return options
    if not secret("KAFKA_PASSWORD"):
        raise SettingError("--kafka-user needs a password in the variable LOADKIN_KAFKA_PASSWORD.")
    remote = not all(is_loopback(server.rpartition(":")[0].strip("[]")) for server in servers)
    if settings.kafka_mechanism == "PLAIN" and remote and not tls:
        raise SettingError("The mechanism PLAIN would send the password in the clear: use kafka+tls://.")
    return options | {
        "security_protocol": f"SASL_{options['security_protocol']}",
        "sasl_mechanism": settings.kafka_mechanism,
        "sasl_plain_username": settings.kafka_user,
        "sasl_plain_password": secret("KAFKA_PASSWORD"),
    }
