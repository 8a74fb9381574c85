"""How to reach a Kafka cluster, and what kafka-python does there: topics, offsets and producing."""

import logging
import re
import ssl
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, TopicAuthorizationFailedError

from loadkin.errors import LoadkinError, SettingError
from loadkin.settings.service import BrokerSettings, is_loopback, secret
from loadkin.streams.intake.messages import Kind
from loadkin.streams.kafka.topics import Topic

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 10

# Both log each failed attempt, many a second, and at the level of debugging kafka-python logs the password.
for _client in ("kafka", "aiokafka"):
    logging.getLogger(_client).setLevel(logging.CRITICAL)


class BrokerError(LoadkinError):
    """Kafka cannot be reached, or refuses."""


@dataclass(frozen=True)
class Extent:
    """The offsets that a partition holds."""

    topic_id: str
    """A topic that is deleted and made again has another."""
    first: int
    stop: int
    leader: int = -1
    """The ID of the broker that leads it."""
    leader_epoch: int = -1
    """It rises whenever a broker takes the lead, also after a restart."""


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
        self.incoming: dict[str, Kind] = {}
        """The topics that a worker reads. `prepare` fills it."""
        self._admin: Any = None
        self._checked: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def topic(self, role: str) -> str:
        return f"{self.settings.topic_prefix}.{role}"

    def prepare(self) -> None:
        """Make or check the topics of a worker."""
        self.extents("readings", "weather", "forecasts", "clusters")
        self.incoming = {self.topic("readings"): "readings", self.topic("weather"): "weather"}
        for kind in ("inputs", "meters"):
            try:
                self.extents(kind)
                self.incoming[self.topic(kind)] = kind
            except BrokerError as error:
                if not isinstance(error.__cause__, TopicAuthorizationFailedError):
                    raise
                log.warning(
                    "This Kafka user may not use %s, so %s come only by file.", self.topic(kind), kind
                )

    def extents(self, *roles: str) -> dict[TopicPartition, Extent]:
        """Those of every partition of some of loadkin's topics, which are made if they are absent."""
        with self.administering() as admin:
            parts = {
                TopicPartition(topic["name"], part["partition_index"]): (str(topic.get("topic_id")), part)
                for topic in self._described(admin, roles)
                for part in topic["partitions"]
            }
            first, stop = (
                admin.list_partition_offsets(dict.fromkeys(parts, end))
                for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            key: Extent(
                id_, first[key].offset, stop[key].offset, part["leader_id"], part.get("leader_epoch", -1)
            )
            for key, (id_, part) in parts.items()
        }

    def batch_bytes(self, role: str) -> int:
        """The size of the largest record batch that a topic takes."""
        with self.administering() as admin:
            return self._shape(role).batch_bytes(admin)

    @contextmanager
    def producing(self, role: str) -> Iterator["Producer"]:
        self.extents(role)
        batch_size = min(256 << 10, self.batch_bytes(role))
        with self._errors():
            producer = KafkaProducer(**self.options, batch_size=batch_size, linger_ms=20)
            try:
                yield Producer(producer, self.topic(role))
            finally:
                producer.close(timeout=1)

    def keys(self, role: str) -> set[str]:
        """Those of a topic's keys whose last record has a value."""
        extents, live = self.extents(role), set[str]()
        with self._errors(), closing(KafkaConsumer(**self.options)) as consumer:
            consumer.assign(list(extents))
            consumer.seek_to_beginning()
            heard = time.monotonic()
            while any(consumer.position(part) < extent.stop for part, extent in extents.items()):
                for record in chain.from_iterable(consumer.poll(500, 100_000).values()):
                    key, heard = (record.key or b"").decode(errors="replace"), time.monotonic()
                    (live.discard if record.value is None else live.add)(key)
                if time.monotonic() - heard > PATIENCE_SECONDS:
                    raise BrokerError(f"Kafka does not deliver the topic {self.topic(role)}.")
        return live

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def _shape(self, role: str) -> Topic:
        return Topic.of(self.settings.topic_prefix, role, self.settings.partitions)

    def _described(self, admin: Any, roles: Iterable[str]) -> list[dict[str, Any]]:
        shapes = {shape.name: shape for shape in map(self._shape, roles)}
        topics: list[dict[str, Any]] = admin.describe_topics(list(shapes))
        if absent := [topic["name"] for topic in topics if not topic["partitions"]]:
            for name in absent:
                shapes[name].create(admin)
            admin.wait_for_topics(absent)
            topics = admin.describe_topics(list(shapes))
        for topic in topics:
            if (identity := (topic["name"], str(topic.get("topic_id")))) not in self._checked:
                shapes[topic["name"]].check(admin, len(topic["partitions"]))
                self._checked.add(identity)
        return topics

    @contextmanager
    def administering(self) -> Iterator[Any]:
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
