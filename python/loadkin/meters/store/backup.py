"""A copy of a store that is in use."""

from typing import TYPE_CHECKING

from loadkin.errors import StoreError
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.state import Change
from loadkin.meters.store.failures import DamageError, store_errors
from loadkin.meters.store.row_files import checked_bytes

if TYPE_CHECKING:
    from loadkin.meters.store import Store


def copy_store(store: "Store", target: str) -> int:
    """Copy one version of each table, and return how many files that is.

    The readings come last: they are then no older than anything made from them, and a copy that was cut
    short is no store.
    """
    erasures = store.erasures.version()
    store.readings.snapshot()
    logs = {**{table.spec.name: table.log for table in store.tables()}, "readings": store.readings.log}
    files = 0
    with store_errors(f"write to {target}"):
        for name, log in logs.items():
            version, whole = _copy_files(log, copy := Log(f"{target}/{name}"))
            if store.erasures.version() != erasures:
                raise StoreError(
                    f"A household was erased during the backup. Delete {target} and run it again."
                )
            copy.begin_at(version, whole)
            files += len(whole.added) + len(whole.kept)
    return files


def _copy_files(log: Log, copy: Log) -> tuple[int, Change]:
    """If a file is deleted on the way, as retention may do, it goes on with the newest version."""
    copied: set[str] = set()
    while True:
        with log.latest() as state:
            version, whole = state.version, state.whole()
        files = {file.path: file for file in (*whole.added, *whole.kept)}
        try:
            for path in files.keys() - copied:
                copy.folder.write(path, checked_bytes(log.folder, files[path]))
                copied.add(path)
        except DamageError:
            with log.latest() as state:
                if state.needs(path):
                    raise
            continue
        for path in copied - files.keys():
            copy.folder.delete(path)
        return version, whole
