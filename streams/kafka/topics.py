"""What loadkin's topics must be like. Absent ones are made, and those that exist are checked."""

import logging
from dataclasses import dataclass
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import TopicAlreadyExistsError

from loadkin.errors import SettingError
from loadkin.streams.intake.messages import KINDS

log = logging.getLogger(__name__)

_DEFAULT_BATCH_BYTES = 1 << 20
_TIMESTAMPS, _CLEANUP, _BATCH_BYTES = "message.timestamp.type", "cleanup.policy", "max.message.bytes"
_REASONS = {
    _TIMESTAMPS: "so that the broker's clock says when a message was received",
    _CLEANUP: "so that it keeps each meter's last assignment, and drops those of erased meters",
}


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    configs: dict[str, str]
    keeps_every_record: bool = False

    @classmethod
    def of(cls, prefix: str, role: str, partitions: int) -> "Topic":
        """`role` is a kind of incoming message, "forecasts" or "clusters"."""
        name = f"{prefix}.{role}"
        if role in KINDS:
            return cls(name, partitions if role == "readings" else 1, {_TIMESTAMPS: "LogAppendTime"}, True)
        return cls(name, 1, {_CLEANUP: "compact"} if role == "clusters" else {})

    def create(self, admin: Any) -> None:
        configs = self.configs | ({_CLEANUP: "delete"} if self.keeps_every_record else {})
        try:
            admin.create_topics({self.name: {"num_partitions": self.partitions, "configs": configs}})
        except TopicAlreadyExistsError:
            log.debug("Another client has just made %s.", self.name)

    def check(self, admin: Any, partitions: int) -> None:
        """A topic that a client made by merely using it has the broker's defaults, which are put right.

        A setting that somebody chose for the topic is left as it is.
        """
        held = self._configs(admin)
        if self.keeps_every_record and "compact" in held.get(_CLEANUP, {}).get("value", ""):
            raise SettingError(
                f"The topic {self.name} is compacted, so Kafka would drop all but the last message of each "
                f"key, read or not. Set its {_CLEANUP} to delete."
            )
        for key, wanted in self.configs.items():
            if key in held and held[key]["value"] != wanted:
                chosen = held[key]["config_source"] == "DYNAMIC_TOPIC_CONFIG"
                if not chosen and self._set(admin, key, wanted):
                    log.info("Set %s=%s on the topic %s, %s.", key, wanted, self.name, _REASONS[key])
                else:
                    log.warning(
                        "Please set %s=%s on the topic %s, %s.", key, wanted, self.name, _REASONS[key]
                    )
        if partitions < self.partitions:
            log.warning(
                "The topic %s exists with %d partitions, not %d. No more workers than that get readings.",
                *(self.name, partitions, self.partitions),
            )

    def batch_bytes(self, admin: Any) -> int:
        """The size of the largest record batch that the brokers take for it."""
        return int(self._configs(admin).get(_BATCH_BYTES, {}).get("value", _DEFAULT_BATCH_BYTES))

    def _configs(self, admin: Any) -> dict[str, dict[str, Any]]:
        """Empty if this user may not see them."""
        resource = ConfigResource("topic", self.name, [_TIMESTAMPS, _CLEANUP, _BATCH_BYTES])
        return dict(admin.describe_configs([resource], config_filter="all")["topic"][self.name])

    def _set(self, admin: Any, key: str, value: str) -> bool:
        resource = ConfigResource("topic", self.name, {key: value})
        return bool(admin.alter_configs([resource], raise_on_unknown=False)["topic"][self.name] == "OK")
