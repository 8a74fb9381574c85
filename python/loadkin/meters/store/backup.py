"""A copy of a store that is in use."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from loadkin.errors import StoreError
from loadkin.meters.store.delta.checkpoints import POINTER
from loadkin.meters.store.delta.log import CHECKPOINT, ENTRY, Log
from loadkin.meters.store.delta.state import Change
from loadkin.meters.store.failures import DamageError, store_errors
from loadkin.meters.store.folder import folder_at
from loadkin.meters.store.row_files import checked_bytes

if TYPE_CHECKING:
    from loadkin.meters.store import Store

# A row is written after what it refers to, and the readings' Kafka offsets after every message up to them.
# So that the copy lacks none of those, its tables' versions are taken in this order, with the others between.
_FIRST = ("published", "runs")
_LAST = ("readings", "imports", "weather", "inputs", "register", "rejected", "feed")


def copy_store(store: "Store", target: str) -> None:
    """Copy one version of each table. The readings' log comes last, so an unfinished copy is no store."""
    erasures, copied = store.erasures.version(), set[tuple[str, str]]()
    versions: dict[str, _Version] = {}
    try:
        with store_errors(f"write to {target}"):
            # Retention may delete a file on the way. The copy then goes on with the newest versions.
            while not _copy_files(versions := _versions(store), target, copied):
                pass
            if store.erasures.version() != erasures:
                raise StoreError("A household was erased during the backup. Run the backup again.")
            for name in sorted(versions, key=lambda name: name == "readings"):
                Log(f"{target}/{name}").begin_at(versions[name].number, versions[name].whole)
    except BaseException:
        with suppress(OSError, StoreError):
            _take_back(target, versions, copied)
        raise


def _take_back(target: str, tables: Iterable[str], copied: set[tuple[str, str]]) -> None:
    """Delete an unfinished copy, which would fill the disk and stand in the way of the next attempt."""
    for name in sorted(tables, key=lambda name: name != "readings"):
        log = Log(f"{target}/{name}")
        for file in log.entries.list():
            if file.name == POINTER or ENTRY.fullmatch(file.name) or CHECKPOINT.fullmatch(file.name):
                log.entries.delete(file.name)
        for path in (path for table, path in copied if table == name):
            log.folder.delete(path)
        for folder in (log.entries, log.folder) if log.folder.local else ():
            with suppress(OSError):
                Path(folder.uri).rmdir()


@dataclass(frozen=True)
class _Version:
    log: Log
    number: int
    whole: Change


def _versions(store: "Store") -> dict[str, _Version]:
    store.readings.snapshot()
    logs = {"readings": store.readings.log, **{t.spec.name: t.log for t in store.tables(absent=True)}}
    versions = {}
    for name in (*_FIRST, *sorted(logs.keys() - {*_FIRST, *_LAST}), *_LAST):
        if name in logs:
            with logs[name].latest() as state:
                if state.version >= 0:
                    versions[name] = _Version(logs[name], state.version, state.whole())
    return versions


def _copy_files(versions: dict[str, _Version], target: str, copied: set[tuple[str, str]]) -> bool:
    files = {(name, f.path): f for name, v in versions.items() for f in (*v.whole.added, *v.whole.kept)}
    for name, path in copied - files.keys():
        folder_at(f"{target}/{name}").delete(path)
    for name, path in files.keys() - copied:
        try:
            data = checked_bytes(versions[name].log.folder, files[name, path])
        except DamageError:
            with versions[name].log.latest() as state:
                if state.needs(path):
                    raise
            return False
        folder_at(f"{target}/{name}").write(path, data)
        copied.add((name, path))
    return True
