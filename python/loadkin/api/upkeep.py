"""Correcting a store, erasing from it, checking it and copying it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from loadkin.errors import SettingError, StoreError
from loadkin.meters.meter_ids import given_ids
from loadkin.meters.spans import When, span_micros
from loadkin.meters.store import FORMAT, Location, Store, absolute, any_file, forgetting
from loadkin.meters.store.backup import copy_store
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.mending import Finding
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.folder import folder_at
from loadkin.meters.store.forgetting import Forgotten
from loadkin.meters.store.repairing import check_store, mend_files, mend_logs
from loadkin.meters.store.undoing import Undone, undo_import, undo_live


def imports(store: Location) -> pl.DataFrame:
    """A row an import, oldest first: its number, time and source, and what became of its readings."""
    return Store.open(store).imports.frame()


def undo(
    store: Location,
    number: int | str | None = None,
    *,
    start: When | None = None,
    end: When | None = None,
) -> Undone:
    """Take back an import, or the live readings that were stored from `start` until just before `end`.

    The values that they overwrote come back. A time without an offset is in UTC. A date is a whole local day.
    """
    if number is not None and start is None and end is None:
        if not str(number).isdecimal():
            raise SettingError(
                f"An import is given by its number, not {number!r}. `loadkin imports` lists them."
            )
        return undo_import(Store.open(store).readings, int(number))
    if number is not None or start is None or end is None:
        raise SettingError("Give either an import's number, or both --from and --to.")
    opened = Store.open(store)
    return undo_live(opened.readings, span_micros(opened.clock, start, end))


def forget(store: Location, meters: str | Sequence[str]) -> Forgotten:
    """Erase households from every file of the store. This cannot be undone."""
    ids = given_ids(meters)
    if not ids or "" in ids:
        raise SettingError("Give the ID of each meter to erase.")
    return forgetting.forget(Store.open(store), ids)


@dataclass(frozen=True)
class Verified:
    findings: list[Finding]
    """Each damaged file, with what a repair did about it."""

    @property
    def sound(self) -> bool:
        """Whether no damage is left."""
        return all(finding.repair for finding in self.findings)


def verify(store: Location, *, repair: bool = False) -> Verified:
    """Read every file and log entry of the store, and with `repair` mend what is damaged."""
    where = store.location if isinstance(store, Store) else absolute(store)
    # A store that is too damaged to open is checked all the same. What is no store, or one of a newer format,
    # is refused with the message of `Store.open`.
    with suppress(DamageError), Log(f"{where}/readings").latest() as state:
        if not 1 <= int(state.properties.get("loadkin.format", 0)) <= FORMAT:
            Store.open(where)
    if not repair:
        return Verified(check_store(where))
    findings = mend_logs(where)
    if Verified(findings).sound:
        findings += mend_files(Store(where, Log(f"{where}/readings"), migrate=False))
        # The damage may have stopped a migration, which opening the store now finishes.
        Store.open(where)
    return Verified(findings)


def backup(store: Location, to: str | os.PathLike[str]) -> Store:
    """Copy the store to a new folder or URL, also while it is in use. The copy is a store itself."""
    opened, target = Store.open(store), absolute(to)
    original, copy = (folder_at(each) for each in (opened.location, target))
    resolve = os.path.realpath if original.local and copy.local else str
    if Path(resolve(copy.uri)).is_relative_to(resolve(original.uri)):
        raise StoreError(f"{to} is inside the store, where `forget` would miss it. Choose a folder outside.")
    if other := any_file(target):
        raise StoreError(f"{to} holds other files, such as {other}. A backup needs a new or empty folder.")
    copy_store(opened, target)
    return Store.open(target)
