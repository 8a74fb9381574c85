"""What a client is told of an error, on a page or in JSON."""

import logging
from typing import NamedTuple

from loadkin.errors import LoadkinError, StoreError
from loadkin.web.views.absent import AbsentError

log = logging.getLogger(__name__)

_UNREADABLE = "The store cannot be read just now. The server's log says why, and `loadkin verify` checks it."


class Failure(NamedTuple):
    status: int
    sentence: str
    headers: dict[str, str]


def failure(error: LoadkinError) -> Failure:
    """Trouble with the store goes to the log, as its message has the server's paths in it."""
    if isinstance(error, StoreError):
        log.error("A request could not be answered: %s", error)
        return Failure(503, _UNREADABLE, {"Retry-After": "5"})
    return Failure(404 if isinstance(error, AbsentError) else 400, str(error), {})
