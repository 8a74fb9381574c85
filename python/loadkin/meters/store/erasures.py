"""What a store remembers of erased households: a keyed hash of each ID, and the time."""

import hmac
import json
from collections.abc import Iterable
from datetime import UTC, datetime

from loadkin.meters.store.log import Log


class Erasures:
    def __init__(self, log: Log) -> None:
        self._log = log

    def version(self) -> int:
        """A number that grows with each erasure."""
        return int(self._log.properties().get("loadkin.erasures", 0))

    def among(self, meters: Iterable[str]) -> dict[str, datetime]:
        """When each of `meters` that was erased was last erased."""
        properties = self._log.properties()
        if not (erased := json.loads(properties.get("loadkin.erased", "{}"))):
            return {}
        key = bytes.fromhex(properties["loadkin.erasureKey"])
        hashes = {meter: hmac.digest(key, meter.encode(), "sha256").hex() for meter in meters}
        return {m: datetime.fromtimestamp(erased[h], UTC) for m, h in hashes.items() if h in erased}
