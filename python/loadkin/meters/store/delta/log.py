"""One table's log: following it, and commits that hold only for the version that they checked.

Neither lists the log, so their cost does not grow with it. Every entry and checkpoint is written twice, and a
reader that finds one damaged takes its copy.
"""

import json
import logging
import random
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from loadkin.errors import StoreError
from loadkin.meters.store.delta.checkpoints import (
    POINTER,
    checkpoint_name,
    decode_checkpoint,
    write_checkpoint,
)
from loadkin.meters.store.delta.entries import copy_name, decode_entry, encode_entry, entry_name
from loadkin.meters.store.delta.state import CLOSED_PROTOCOL, Change, State, creation, now_millis
from loadkin.meters.store.failures import DamageError, decoding, store_errors
from loadkin.meters.store.folder import Folder, folder_at

logger = logging.getLogger(__name__)
Decoded = TypeVar("Decoded")

OWN_FILE = re.compile(r"((kwh|register)-\d{8}|rows)-[0-9a-f]{32}\.parquet")
"""The names that loadkin gives to files of readings and to those of its other tables."""
ANY_FORMAT_FILE = re.compile(rf"{OWN_FILE.pattern}|part-\d{{5}}-[0-9a-f-]{{36}}-c000\.(snappy|zstd)\.parquet")
"""Those, and the names of format 1's small tables, which other programs use too."""
ENTRY = re.compile(r"(\d{20})\.(json|copy)")
CHECKPOINT = re.compile(r"(\d{20})\.(checkpoint\.parquet|state)")
CHECKPOINT_EVERY = 100
_PATIENCE_SECONDS = 60
_DAY_MILLIS = 86_400_000


class UncertainCommitError(StoreError):
    """The entry may yet arrive, so the files that it names must stay."""


class Log:
    """Safe across threads. Until the table exists, its state is empty and has version -1."""

    def __init__(self, uri: str) -> None:
        self.folder: Folder = folder_at(uri)
        self.entries: Folder = folder_at(f"{uri}/_delta_log")
        self.uri = self.folder.uri
        self._state, self._lock, self._depth = State(), threading.RLock(), 0

    def __reduce__(self) -> tuple[type["Log"], tuple[str]]:
        return Log, (self.uri,)

    @contextmanager
    def latest(self) -> Iterator[State]:
        """The newest state, which stays as it is until the block ends, even for a call within the block."""
        with self._lock:
            if not self._depth:
                with store_errors(f"read {self.uri}"):
                    self._catch_up()
            self._depth += 1
            try:
                yield self._state
            finally:
                self._depth -= 1

    def version(self) -> int:
        with self.latest() as state:
            return state.version

    def mark(self, name: str) -> int | None:
        with self.latest() as state:
            return state.marks.get(name)

    def create(self, schema: pa.Schema, properties: Mapping[str, str]) -> None:
        """Make the table, unless it is there."""
        self.commit(lambda state: creation(schema, properties) if state.version < 0 else None)

    def begin_at(self, version: int, whole: Change) -> None:
        """Make the table as a copy of another. Versions go on from there, as forecasts refer to them."""
        (state := State()).apply(whole, version)
        if version:
            write_checkpoint(self.entries, state)
        data = encode_entry(Change() if version else whole)
        self.entries.write(entry_name(version), data, new=True)
        self.entries.write(copy_name(entry_name(version)), data)

    def may_be_own(self, columns: Collection[str]) -> bool:
        """False only for a table that another program made. `columns` are those of loadkin's table."""
        with suppress(DamageError), self.latest() as state:
            return state.version < 0 or state.made_by_loadkin
        names = [file.name for file in self.entries.list()]
        if any(name.endswith((".copy", ".state")) for name in names):
            return True
        # A damaged log of format 1 is known by its first entry, or by its checkpoint.
        with suppress(DamageError):
            if (state := self._best_checkpoint(names)).version < 0:
                state.apply(self.entry(0) or Change(), 0)
            if state.metadata:
                return state.made_by_loadkin
        # Without either, only the files can tell.
        names = [file.name for file in self.folder.list() if ANY_FORMAT_FILE.fullmatch(file.name)]
        if any(map(OWN_FILE.fullmatch, names)):
            return True
        for name in names:
            with suppress(DamageError), decoding(name), self.folder.open(name) as file:
                return set(pq.read_schema(file).names) <= set(columns)
        return False

    def commit(self, attempt: Callable[[State], Change | None]) -> int:
        """Call `attempt` on the newest state until the change that it returns is the next entry.

        Whatever `attempt` checks therefore still holds when it commits. Returns the table's version.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            with self.latest() as state:
                change = attempt(state)
                if change is None or self._append(change):
                    return state.version
            if time.monotonic() > deadline:
                raise StoreError(f"Cannot write to {self.uri}: other writers kept coming first.")
            time.sleep(random.uniform(0, 0.02))

    def entry(self, version: int) -> Change | None:
        """None if it has expired or is yet to come."""
        return self._read(entry_name(version), decode_entry)

    def checkpoint(self) -> None:
        with self.latest() as state, store_errors(f"write to {self.uri}"):
            # An old file that has one of loadkin's names is deleted whether or not the log remembers it.
            day, month = (now_millis() - days * _DAY_MILLIS for days in (1, 30))
            for path in [path for path, at in state.removed.items() if at < day]:
                if state.removed[path] < month or OWN_FILE.fullmatch(path):
                    del state.removed[path]
            write_checkpoint(self.entries, state)

    def last_checkpoint(self) -> int | None:
        """As the pointer has it, which is only a hint."""
        try:
            return int(json.loads(self.entries.read(POINTER))["version"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _append(self, change: Change) -> bool:
        protocol = self._state.protocol
        if protocol and protocol["minWriterVersion"] > 2 and protocol != CLOSED_PROTOCOL:
            raise StoreError(
                f"A newer loadkin or another program has closed {self.uri} to this one: upgrade."
            )
        version, data = self._state.version + 1, encode_entry(change)
        name = entry_name(version)
        with store_errors(f"write to {self.uri}"):
            try:
                self.entries.write(name, data, new=True)
            except FileExistsError:
                # An object store's client repeats an unanswered request, and so may meet its own entry.
                if self.entries.local or self._bytes(name) != data:
                    return False
            except StoreError as error:
                raise UncertainCommitError(str(error)) from error
        self._state.apply(change, version)
        try:
            self.entries.write(copy_name(name), data, durable=False)
            if version and version % CHECKPOINT_EVERY == 0:
                self._checkpoint_and_thin(version)
        except (OSError, StoreError) as error:
            logger.warning("The commit is stored, but not its spare copy or checkpoint: %s", error)
        return True

    def _checkpoint_and_thin(self, version: int) -> None:
        """The checkpoint before stays, for readers that are opening the table just now."""
        self.checkpoint()
        if version > 2 * CHECKPOINT_EVERY:
            self.entries.delete(name := checkpoint_name(version - 2 * CHECKPOINT_EVERY))
            self.entries.delete(copy_name(name))

    def _catch_up(self) -> None:
        state = self._state
        if state.version >= 0:
            # Asking an object store for the copy of an entry that is yet to come would cost a request.
            while change := self._read(
                entry_name(state.version + 1), decode_entry, hasty=not self.entries.local
            ):
                state.apply(change, state.version + 1)
            # Entries expire oldest first, so while this one is there, no later one has been missed.
            if not self.entries.exists(entry_name(state.version)):
                self._state = self._load()
        else:
            self._state = self._load()
        if self._state.made_by_loadkin and self._state.protocol["minReaderVersion"] > 1:
            raise StoreError(f"Another program has given {self.uri} features that loadkin cannot read.")

    def _load(self) -> State:
        state, hint = State(), self.last_checkpoint()
        if hint is not None and self.entries.exists(copy_name(checkpoint_name(hint))):
            with suppress(DamageError):
                state = self._read(checkpoint_name(hint), decode_checkpoint) or state
        if state.version > 0 and self.entries.local and self.entries.exists(entry_name(state.version)):
            last = self._last_entry_after(state.version)
        else:
            names = [f.name for f in self.entries.list(f"{state.version:020}" if state.version > 0 else "")]
            if state.version < 0:
                state = self._best_checkpoint(names)
            last = max((int(found[1]) for found in map(ENTRY.fullmatch, names) if found), default=-1)
        versions = range(state.version + 1, last + 1)
        with ThreadPoolExecutor(16) as pool:
            changes = (map if self.entries.local else pool.map)(self.entry, versions)
            for version, change in zip(versions, changes, strict=True):
                if change is None:
                    raise DamageError(f"{self.entries.uri}/{entry_name(version)}", "is missing")
                state.apply(change, version)
        if state.version < 0 and any(OWN_FILE.fullmatch(file.name) for file in self.folder.list()):
            # Another process may have made the table since its log was listed.
            if self.entry(0):
                return self._load()
            raise DamageError(f"{self.entries.uri}/{entry_name(0)}", "is missing")
        return state

    def _last_entry_after(self, checkpoint: int) -> int:
        """A disk cannot list only the end of a long log. Looking on past a gap shows lost entries as such."""
        last = version = checkpoint
        while (version := version + 1) <= last + CHECKPOINT_EVERY:
            if self.entries.exists(name := entry_name(version)) or self.entries.exists(copy_name(name)):
                last = version
        return last

    def _best_checkpoint(self, names: list[str]) -> State:
        """loadkin's newest, else none if the log is whole, else another writer's, which holds less."""
        found = [match for match in map(CHECKPOINT.fullmatch, reversed(names)) if match]
        whole = entry_name(0) in names
        for match in sorted(found, key=lambda match: match[2] != "state"):
            if match[2] == "state" or not whole:
                with suppress(DamageError):
                    if state := self._read(checkpoint_name(int(match[1])), decode_checkpoint):
                        return state
        return State()

    def _read(
        self, name: str, decode: Callable[[bytes, int], Decoded], *, hasty: bool = False
    ) -> Decoded | None:
        damage = None
        for each in (name, copy_name(name)):
            if (data := self._bytes(each)) is not None:
                try:
                    with decoding(f"{self.entries.uri}/{name}"):
                        return decode(data, int(name[:20]))
                except DamageError as error:
                    damage = error
            elif hasty:
                break
        if damage:
            raise damage
        return None

    def _bytes(self, name: str) -> bytes | None:
        try:
            return self.entries.read(name)
        except FileNotFoundError:
            return None
