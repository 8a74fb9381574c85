"""Where the service listens, and how it reaches Kafka. Secrets are never settings: see `secret`."""

import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from loadkin.errors import SettingError
from loadkin.settings.checks import check_choices, check_range


def secret(name: Literal["TOKEN", "KAFKA_PASSWORD", "KAFKA_KEY_PASSWORD"]) -> str | None:
    """A secret comes from the environment alone, so that no command line, log or store holds it."""
    return os.environ.get(f"LOADKIN_{name}", "").strip() or None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token in the variable LOADKIN_TOKEN."""
    port: int = 6066
    """The port to listen on, or 0 for any free one."""
    tls_cert: Path | None = None
    """A PEM certificate chain, with which to serve HTTPS."""
    tls_key: Path | None = None
    """The certificate's private key, unless that file holds it."""

    def __post_init__(self) -> None:
        check_range("--port", self.port, 0, 65535)
        if self.tls_key and not self.tls_cert:
            raise SettingError("--tls-key needs --tls-cert.")


@dataclass(frozen=True, kw_only=True)
class ServiceSettings(WebSettings):
    broker: str | None = None
    """kafka://HOST:PORT, or kafka+tls://HOST:PORT, with commas between several. Without it, readings come
    over HTTP alone."""
    commit_seconds: float = 2.0
    """How long messages from Kafka gather before they are committed."""
    session_seconds: float = 10.0
    """How long a worker may be silent before the others take over its partitions. Brokers usually refuse
    less than 6."""
    settle_seconds: float = 5.0
    """A day that most meters have reported is complete once no more have done so for this long."""
    deadline_minutes: float = 180.0
    """How long after its issue time a forecast is made, even if most meters have not reported."""
    json_logs: bool = False
    """Log one JSON object a line."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("--commit-seconds", self.commit_seconds, 0, 60)
        check_range("--session-seconds", self.session_seconds, 1, 300)
        check_range("--settle-seconds", self.settle_seconds, 0, 900)
        check_range("--deadline-minutes", self.deadline_minutes, 0, 14 * 1440)


@dataclass(frozen=True, kw_only=True)
class BrokerSettings:
    topic_prefix: str = "loadkin"
    """Names the consumer group, and the topics PREFIX.readings, .weather, .inputs, .meters, .forecasts and
    .clusters."""
    partitions: int = 6
    """Partitions of the readings topic, if it has to be created. No more workers than this get work."""
    kafka_user: str | None = None
    """The SASL user. The password comes from the variable LOADKIN_KAFKA_PASSWORD."""
    kafka_mechanism: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"] = "SCRAM-SHA-512"
    """The SASL mechanism."""
    kafka_ca: Path | None = None
    """PEM certificates to trust in place of the system's."""
    kafka_cert: Path | None = None
    """A PEM client certificate."""
    kafka_key: Path | None = None
    """Its private key. A password for that comes from the variable LOADKIN_KAFKA_KEY_PASSWORD."""

    def __post_init__(self) -> None:
        check_choices(self)
        check_range("--partitions", self.partitions, 1, 1024)
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.topic_prefix):
            raise SettingError("--topic-prefix may hold letters, digits, dots, hyphens and underscores.")
        if self.kafka_key and not self.kafka_cert:
            raise SettingError("--kafka-key needs --kafka-cert.")


@dataclass(frozen=True, kw_only=True)
class SendSettings:
    pace: float | None = None
    """Seconds of readings to send in each second: 1 is real time. By default, as fast as they are taken."""
    per_message: int | None = None
    """The most intervals in a message. By default a day's, or fewer at a slow pace."""
    timezone: str | None = None
    """For a broker, which cannot be asked: the store's time zone. Needed for times without an offset."""
    interval: str | None = None
    """For a broker: the store's interval, such as 30min. By default, that of the files."""

    def __post_init__(self) -> None:
        check_range("--pace", self.pace, 0.001)
        check_range("--per-message", self.per_message, 1, 10_000)
