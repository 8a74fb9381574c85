"""Arrays that only save work, such as finished chunks. Deleting any of them loses nothing."""

import io
import logging
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loadkin.errors import StoreError
from loadkin.meters.store.delta.cleanup import KEEP_REPLACED, delete_drafts
from loadkin.meters.store.erasures import Erasures
from loadkin.meters.store.failures import store_errors
from loadkin.meters.store.folder import folder_at

log = logging.getLogger(__name__)

_SUFFIX = ".loadkin.npz"
_FORMAT_1_FILE = re.compile(
    r"((group-)?sums|scores|outcome-\d+|features-wanted|features-[0-9a-f]{32}-\d+|chunk-[0-9a-f]{32})\.npz"
    r"|[0-9a-f]{32}"
)


class Scratch:
    """Meter IDs belong in an array named `meters`: as text, or as bytes with an ID a line."""

    def __init__(self, location: str, erasures: Erasures) -> None:
        self._folder, self._erasures = folder_at(f"{location}/_scratch"), erasures

    def has(self, name: str) -> bool:
        with suppress(OSError, StoreError):
            return self._folder.exists(name + _SUFFIX)
        return False

    def load(self, name: str) -> dict[str, NDArray[Any]] | None:
        try:
            return dict(np.load(io.BytesIO(self._folder.read(name + _SUFFIX))))
        except (OSError, StoreError, BadZipFile, ValueError, EOFError):
            return None

    def save(self, name: str, arrays: Mapping[str, ArrayLike]) -> None:
        """Nothing is kept that names a meter which was erased while the job ran."""
        np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
        try:
            erasures = self._erasures.version()
            if not self._names_erased(np.asarray(arrays.get("meters", []))):
                self._folder.write(name + _SUFFIX, packed.getbuffer(), durable=False)
                if self._erasures.version() != erasures:
                    self.delete(name)
        except (OSError, StoreError) as error:
            log.debug("Could not keep %s: %s", name, error)

    def delete(self, name: str) -> None:
        with suppress(OSError, StoreError):
            self._folder.delete(name + _SUFFIX)

    def expire(self, keep: timedelta = timedelta(days=7)) -> None:
        oldest = time.time() - keep.total_seconds() if keep else float("inf")
        with store_errors(f"delete old files of {self._folder.uri}"):
            delete_drafts(self._folder, keep)
            for file in self._folder.list():
                own = file.name.endswith(_SUFFIX) or _FORMAT_1_FILE.fullmatch(file.name)
                if own and not file.is_folder and file.modified < oldest:
                    self._folder.delete(file.name)

    def _names_erased(self, meters: NDArray[Any]) -> bool:
        if not meters.size or self._erasures.last() < (time.time() - KEEP_REPLACED.total_seconds()) * 10**6:
            return False
        ids = meters.tobytes().decode().split("\n") if meters.dtype == np.uint8 else map(str, meters.ravel())
        return bool(self._erasures.among(ids))
