"""The store: a folder or object-store URL of Delta Lake tables. docs/store-format.md gives the format.

readings     the readings table, with snapshot and extents to read it, and staging for long writes
segments     its Parquet files; segment_files and segment_rows read and write them
tables       the small tables, declared in schemas/ with the types of spec, and kept in row_files
delta/       the log of either kind of table, on a folder or an object_store
upkeep       compaction, and retention of old readings
undoing      takes back one of the imports, from the files that lineage keeps; cuts rewrites them
forgetting   erases households; erasures remembers them, and admission and scrubbing keep them out
repairing    verify and repair, on top of verification; detours lets jobs go on meanwhile
backup       copies a store that is in use
scratch      arrays that only save work
migrations/  from older formats; adoption takes in the files that others wrote
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from loadkin.errors import StoreError
from loadkin.meters.clock import Clock, parse_minutes
from loadkin.meters.regions import check_region
from loadkin.meters.store.admission import first_kept_slot
from loadkin.meters.store.delta.cleanup import KEEP_REPLACED, expire
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.state import Change
from loadkin.meters.store.failures import DamageError, store_errors
from loadkin.meters.store.folder import DRAFT, folder_at
from loadkin.meters.store.migrations import steps_after
from loadkin.meters.store.properties import (
    clock_properties,
    settings_properties,
    stored_clock,
    stored_settings,
)
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.schemas import all_specs
from loadkin.meters.store.scratch import Scratch
from loadkin.meters.store.segments import SCHEMA
from loadkin.meters.store.spec import TableSpec
from loadkin.meters.store.upkeep import compact_readings, going_on
from loadkin.settings.store import StoreSettings

# Importing Polars takes longer than exporting a small store, so what needs it is imported on first use.
if TYPE_CHECKING:
    import polars as pl

    from loadkin.meters.store.imports import Imports
    from loadkin.meters.store.tables import Table
    from loadkin.meters.store.verification import Checker

__all__ = ["FORMAT", "DamageError", "Location", "Store", "TableSpec"]

FORMAT = 2


@dataclass(frozen=True)
class Upkeep:
    merged: int
    """Files of readings that were merged into others."""
    deleted: int
    """Files that were replaced over a day ago, or whose readings had expired."""


class Store:
    def __init__(self, location: str, log: Log, *, migrate: bool = True) -> None:
        with log.latest() as state:
            properties = state.properties
        if "loadkin.format" not in properties:
            raise StoreError(f"{location} holds a Delta table, but it is not a loadkin store.")
        if (found := int(properties["loadkin.format"])) > FORMAT:
            raise StoreError(
                f"The store {location} has format {found}, "
                f"and this loadkin reads up to {FORMAT}: upgrade loadkin."
            )
        self.location, self.clock = location, stored_clock(properties)
        self._tables: dict[str, Table] = {}
        self._checkers: dict[str, Checker] = {}
        self.readings = ReadingsTable(log, self.clock, lambda: self.imports)
        self.erasures = self.readings.erasures
        self.scratch = Scratch(location, self.erasures)
        if migrate and found < FORMAT:
            for step in steps_after(found):
                step(self)
            self._set_properties({"loadkin.format": str(FORMAT)})

    @classmethod
    def create(
        cls,
        location: str | os.PathLike[str],
        timezone: str,
        interval: str = "30min",
        holidays: str | None = None,
        *,
        place: tuple[float, float] | None = None,
        aggregates: bool = False,
    ) -> "Store":
        """Make a store. If one with the very same settings is there, open it."""
        clock, where = Clock(timezone, parse_minutes(interval)), absolute(location)
        wanted = StoreSettings(check_region(holidays) if holidays else None, place, aggregates=aggregates)
        if (store := cls.find(where)) is None:
            # Another process may have made the store, and begun to fill it, since it was looked for.
            if (other := any_file(where)) and not cls.find(where):
                raise StoreError(
                    f"{location} holds other files, such as {other}. A store needs a new or empty folder."
                )
            properties = {
                "loadkin.format": str(FORMAT),
                **clock_properties(clock),
                **settings_properties(wanted),
            }
            (log := Log(f"{where}/readings")).create(SCHEMA, properties)
            store = cls(where, log)
        held = store.settings
        if (store.clock, replace(held, keep_days=None, location=place and held.location)) != (clock, wanted):
            raise StoreError(
                f"There is already a store at {location} with other settings: {store.clock.timezone}, "
                f"{store.clock.minutes}min, holidays {held.holidays or 'none'}. "
                "`loadkin configure` shows them all, and changes those that can change."
            )
        return store

    @classmethod
    def find(cls, location: str | os.PathLike[str]) -> "Store | None":
        log = Log(f"{(where := absolute(location))}/readings")
        return cls(where, log) if log.version() >= 0 else None

    @classmethod
    def open(cls, location: "Location") -> "Store":
        store = location if isinstance(location, Store) else cls.find(location)
        if store is None:
            raise StoreError(f"There is no store at {location}. Make one with `loadkin init`.")
        return store

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return Store.open, (self.location,)

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    @property
    def settings(self) -> StoreSettings:
        """As they are now: `configure` may change them under a running service."""
        with self.readings.log.latest() as state:
            return stored_settings(state.properties)

    @property
    def holidays(self) -> str | None:
        return self.settings.holidays

    @property
    def imports(self) -> "Imports":
        from loadkin.meters.store.imports import Imports
        from loadkin.meters.store.schemas.imports import IMPORTS

        return Imports(self.table(IMPORTS), self.readings.log)

    def configure(self, settings: StoreSettings) -> None:
        self._set_properties(settings_properties(settings))

    def table(self, spec: TableSpec) -> "Table":
        from loadkin.meters.store.tables import Table

        if spec.name not in self._tables:
            table = Table(f"{self.location}/{spec.name}", spec, partial(self._without_erased, spec))
            self._tables.setdefault(spec.name, table)
        return self._tables[spec.name]

    def tables(self, *, absent: bool = False) -> list["Table"]:
        """The small tables that loadkin has made here, and with `absent` those that it has yet to make."""

        def exists(table: "Table") -> bool:
            with suppress(DamageError):
                return table.version() >= 0
            return True

        tables = map(self.table, all_specs())
        return [t for t in tables if (absent or exists(t)) and t.log.may_be_own(t.spec.schema)]

    def upkeep(self, *, thorough: bool = False) -> Upkeep:
        """Delete what is no longer needed, which frees a full disk, and then merge small files."""
        deleted = self.expire()
        return Upkeep(self.compact(thorough=thorough), deleted)

    def compact(self, *, thorough: bool = False) -> int:
        """Merge small files in every table, and return how many files of readings were replaced."""
        for table in self.tables():
            with going_on():
                table.compact()
        return compact_readings(self.readings, thorough=thorough)

    def expire(self, keep: timedelta = KEEP_REPLACED) -> int:
        """Delete the files that were unused for `keep` or hold expired readings, and return how many."""
        self.scratch.expire()
        deleted = 0
        for log in self._logs():
            with going_on():
                deleted += expire(log, keep)
        if (settings := self.settings).keep_days is not None:
            from loadkin.meters.store.retention import remove_before

            deleted += remove_before(self.readings, first_kept_slot(settings, self.clock))
        return deleted

    def damage(self) -> list[str]:
        """A sentence for each damaged file that a quick look finds. Each call reads a few more whole."""
        from loadkin.meters.store.verification import Checker

        checkers = (self._checkers.setdefault(log.uri, Checker(log)) for log in self._logs())
        return [
            str(finding) for checker in checkers for finding in checker.health(self.readings.files.damage)
        ]

    def _logs(self) -> list[Log]:
        return [self.readings.log, *(table.log for table in self.tables())]

    def _set_properties(self, properties: Mapping[str, str]) -> None:
        self.readings.log.commit(lambda state: Change(metadata=state.with_properties(properties)))

    def _without_erased(self, spec: TableSpec, rows: "pl.DataFrame") -> "pl.DataFrame":
        from loadkin.meters.store.scrubbing import without_erased

        if not (spec.meter_ids and self.erasures.version()):
            return rows
        return without_erased(rows, spec, self.clock, self.erasures.among, self._reoccupied)

    def _reoccupied(self, erased: Mapping[str, datetime]) -> list[str]:
        """The erased meters that have readings from after their erasure."""
        since = {meter: self.clock.slot_of(at) + 1 for meter, at in erased.items()}
        latest = self.readings.snapshot().latest(min(since.values()))
        return [
            m for m, stop in zip(latest.meters, latest.stop, strict=True) if m in since and stop > since[m]
        ]


Location = Store | str | os.PathLike[str]


def any_file(where: str) -> str | None:
    """Any file or folder there, but for the beginnings of a store that is being made."""
    with store_errors(f"list {where}"):
        for folder in ("", "readings/", "readings/_delta_log/"):
            for entry in folder_at(f"{where}/{folder}".rstrip("/")).list():
                path = folder + entry.name
                begun = entry.is_folder and path in ("readings", "readings/_delta_log", "lost+found")
                if not (begun or DRAFT.fullmatch(entry.name)):
                    return path
    return None


def absolute(location: str | os.PathLike[str]) -> str:
    text = os.fspath(location)
    return text.rstrip("/") if "://" in text else str(Path(text).expanduser().absolute())
