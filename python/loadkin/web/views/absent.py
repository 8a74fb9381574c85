"""What was asked for and is not in the store."""

from typing import TypeVar

from loadkin.errors import LoadkinError

Found = TypeVar("Found")


class AbsentError(LoadkinError):
    """The server answers it with 404."""


def found(value: Found | None, what: str) -> Found:
    if value is None:
        raise AbsentError(f"The store has no {what}.")
    return value
