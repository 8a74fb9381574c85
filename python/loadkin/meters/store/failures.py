"""How trouble with a store's files reaches the user."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from loadkin.errors import LoadkinError, StoreError


class DamageError(StoreError):
    """A file of the store is missing, or is not as it was written."""

    def __init__(self, path: str, fault: str) -> None:
        super().__init__(path, fault)
        self.path, self.fault = path, fault

    def __str__(self) -> str:
        return f"{self.path} {self.fault}. Run `loadkin verify --repair`."


class ReplacedError(StoreError):
    """Another process has replaced a file that this one was working from."""


@contextmanager
def store_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot {doing}: {error.strerror or error}.") from error


@contextmanager
def decoding(path: str) -> Iterator[None]:
    """A decoder's failure is damage. A failure to get at the file, such as a lack of permission, is not."""
    try:
        yield
    except (LoadkinError, MemoryError):
        raise
    except FileNotFoundError:
        raise DamageError(path, "is missing") from None
    except Exception as error:
        # Arrow reports bad bytes as an OSError without a number.
        if isinstance(error, OSError) and error.errno not in (None, errno.EIO):
            raise StoreError(f"Cannot read {path}: {error.strerror}.") from error
        raise DamageError(path, "is damaged") from error
