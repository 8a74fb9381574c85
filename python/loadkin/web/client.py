"""Sending messages to a running service."""

import json
import logging
import time
from collections.abc import Iterable
from http.client import HTTPException, IncompleteRead
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from loadkin.errors import LoadkinError, SettingError
from loadkin.meters.clock import Clock
from loadkin.settings.service import is_loopback, secret

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120
_BUSY = (429, 502, 503, 504)
_FOREIGN = "its answer is not that of a loadkin service"


class ServiceError(LoadkinError):
    """The service cannot be reached, or refuses."""


class Client:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username is not None:
            raise SettingError(
                "--to is kafka://HOST:PORT, kafka+tls://HOST:PORT, http://HOST:PORT or https://HOST:PORT. "
                "A token goes in the variable LOADKIN_TOKEN."
            )
        self._url = url.rstrip("/").removesuffix("/v1/readings")
        proxies = ProxyHandler({} if is_loopback(parts.hostname) else None)
        self._opener, self._reached = build_opener(proxies), False
        self._reasons_told: set[str] = set()

    def clock(self) -> Clock:
        match self._ask("store", None):
            case {"timezone": str(timezone), "minutes": int(minutes)}:
                return Clock(timezone, minutes)
        raise ServiceError(f"Cannot send to {self._url}: {_FOREIGN}")

    def post(self, kind: str, lines: Iterable[bytes]) -> int:
        """Returns once they are durable, with the number that were rejected."""
        receipt = self._ask(kind, b"\n".join(lines))
        for error in receipt["errors"]:
            if error["reason"] not in self._reasons_told:
                self._reasons_told.add(error["reason"])
                log.warning("The service rejects messages as %s. %s", error["reason"], error["detail"])
        return int(receipt["rejected"])

    def _ask(self, route: str, body: bytes | None) -> Any:
        """Sending again is safe, so a service that is busy or restarting is waited for."""
        request = Request(f"{self._url}/v1/{route}", body, {"Content-Type": "application/x-ndjson"})
        if token := secret("TOKEN"):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                with self._opener.open(request, timeout=_PATIENCE_SECONDS) as response:
                    self._reached = True
                    return json.load(response)
            except HTTPError as error:
                passing, why = error.code in _BUSY, f"{error.code} {error.read(300).decode(errors='replace')}"
            except (OSError, IncompleteRead) as error:
                passing, why = self._reached, str(error.reason if isinstance(error, URLError) else error)
            except (ValueError, HTTPException):
                passing, why = False, _FOREIGN
            if not passing or time.monotonic() > deadline:
                raise ServiceError(f"Cannot send to {self._url}: {why}")
            time.sleep(1)
