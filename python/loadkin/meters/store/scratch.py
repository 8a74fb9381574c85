"""Arrays that only save work, such as finished chunks. Deleting any of them loses nothing."""

import io
import logging
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyarrow.fs import FileSelector

from loadkin.meters.store.filesystem import file_system

log = logging.getLogger(__name__)

_FOLDER = "_scratch"
_OWN_FILE = re.compile(r"[\w-]+\.npz|[0-9a-f]{32}")


@dataclass(frozen=True)
class Scratch:
    location: str

    def has(self, name: str) -> bool:
        with suppress(OSError):
            return bool(file_system(self.location).get_file_info(f"{_FOLDER}/{name}.npz").is_file)
        return False

    def load(self, name: str) -> dict[str, NDArray[Any]] | None:
        try:
            with file_system(self.location).open_input_file(f"{_FOLDER}/{name}.npz") as file:
                return dict(np.load(io.BytesIO(file.read())))
        except (OSError, BadZipFile, ValueError, EOFError):
            return None

    def save(self, name: str, arrays: Mapping[str, ArrayLike]) -> None:
        files, draft, packed = file_system(self.location), f"{_FOLDER}/{uuid.uuid4().hex}", io.BytesIO()
        np.savez(packed, allow_pickle=False, **arrays)
        try:
            if "://" not in self.location:
                files.create_dir(_FOLDER)
            # Delta Lake's client takes bytes and not Arrow's buffers; a buffered stream hands it bytes.
            with files.open_output_stream(draft, buffer_size=packed.tell() + 1) as file:
                file.write(packed.getvalue())
            files.move(draft, f"{_FOLDER}/{name}.npz")
        except OSError as error:
            log.debug("Could not keep %s: %s", name, error)

    def delete(self, name: str) -> None:
        with suppress(OSError):
            file_system(self.location).delete_file(f"{_FOLDER}/{name}.npz")

    def expire(self, keep: timedelta = timedelta(days=7)) -> None:
        files = file_system(self.location)
        with suppress(OSError):
            for entry in files.get_file_info(FileSelector(_FOLDER, allow_not_found=True)):
                if _OWN_FILE.fullmatch(entry.base_name) and entry.mtime < datetime.now(UTC) - keep:
                    files.delete_file(entry.path)
