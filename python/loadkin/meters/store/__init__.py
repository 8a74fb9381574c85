"""The store: a folder or object-store URL of Delta Lake tables. docs/store.md gives the format."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from pyarrow.fs import FileSelector

from loadkin.errors import StoreError
from loadkin.meters.clock import Clock, parse_minutes
from loadkin.meters.regions import check_region
from loadkin.meters.store.erasures import Erasures
from loadkin.meters.store.filesystem import file_system
from loadkin.meters.store.log import KEEP_REPLACED, DamageError, Log, store_errors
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
from loadkin.meters.store.tables import Table, compact_table
from loadkin.settings.store import StoreSettings

__all__ = ["FORMAT", "DamageError", "Location", "Store", "Table", "TableSpec"]

FORMAT = 2
_SMALL_TABLES = (
    "clusterings",
    "feed",
    "forecasts",
    "joiners",
    "published",
    "rejected",
    "segments",
    "weather",
)


@dataclass(frozen=True)
class Upkeep:
    merged: int
    """Files of readings that were merged into others."""
    deleted: int
    """Files that nothing needed any more."""


class Store:
    def __init__(self, location: str, log: Log) -> None:
        with log.latest() as table:
            settings = table.metadata().configuration
        if "loadkin.format" not in settings:
            raise StoreError(f"{location} holds a Delta table, but it is not a loadkin store.")
        if int(settings["loadkin.format"]) > FORMAT:
            raise StoreError(
                f"The store {location} has format {settings['loadkin.format']}, "
                f"and this loadkin reads up to {FORMAT}: upgrade loadkin."
            )
        self.location = location
        self.clock = stored_clock(settings)
        self.readings = ReadingsTable(log, self.clock)
        self.scratch = Scratch(location)
        self._tables: dict[str, Table] = {}
        self.erasures = Erasures(log)
        if (found := int(settings["loadkin.format"])) < FORMAT:
            for step in steps_after(found):
                step(self)
            log.set_properties({"loadkin.format": str(FORMAT)})

    @property
    def settings(self) -> StoreSettings:
        """As they are now: `configure` may change them under a running service."""
        return stored_settings(self.readings.log.properties())

    @property
    def holidays(self) -> str | None:
        return self.settings.holidays

    def configure(self, settings: StoreSettings) -> None:
        self.readings.log.set_properties(settings_properties(settings))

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
        clock = Clock(timezone, parse_minutes(interval))
        wanted = StoreSettings(check_region(holidays) if holidays else None, place, aggregates=aggregates)
        settings = {"loadkin.format": str(FORMAT), **clock_properties(clock), **settings_properties(wanted)}
        where = _absolute(location)
        if (store := cls.find(where)) is None:
            # Another process may have made the store, and begun to fill it, since it was looked for.
            if (other := _foreign_file(where)) and not cls.find(where):
                raise StoreError(
                    f"{location} holds other files, such as {other}. A store needs a new or empty folder."
                )
            store = cls(where, Log.create(f"{where}/readings", SCHEMA, settings))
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
        where = _absolute(location)
        log = Log.open(f"{where}/readings") if "://" in where or Path(where, "readings").is_dir() else None
        return cls(where, log) if log else None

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

    def table(self, spec: TableSpec) -> Table:
        return self._tables.setdefault(spec.name, Table(f"{self.location}/{spec.name}", spec))

    def compact(self, *, thorough: bool = False) -> int:
        """Merge small files in every table, and return how many files of readings were replaced."""
        for log in self._small_tables():
            compact_table(log)
        return self.readings.compact(thorough=thorough)

    def expire(self, keep: timedelta = KEEP_REPLACED) -> int:
        """Delete files that no table has needed for `keep`, and return how many."""
        self.scratch.expire()
        return sum(log.expire(keep) for log in [self.readings.log, *self._small_tables()])

    def upkeep(self, *, thorough: bool = False) -> Upkeep:
        """Delete what is no longer needed, which frees a full disk, and then merge small files."""
        deleted = self.expire()
        return Upkeep(self.compact(thorough=thorough), deleted)

    def damage(self) -> list[str]:
        """A sentence for each damaged file."""
        snapshot = self.readings.snapshot()
        return [f"readings/{s.path} is missing." for s in snapshot.segments if not snapshot.files.exists(s)]

    def _small_tables(self) -> Iterator[Log]:
        for name in sorted({*_SMALL_TABLES, *(spec.name for spec in all_specs())}):
            if (log := Log.open(f"{self.location}/{name}")) and log.made_by_loadkin():
                yield log


Location = Store | str | os.PathLike[str]


def _foreign_file(where: str) -> str | None:
    """Any file there, but for the log of a store that is being made."""
    with store_errors(f"list {where}"):
        folders = [""]
        while folders:
            for entry in file_system(where).get_file_info(FileSelector(folders.pop(), allow_not_found=True)):
                if entry.path == "readings" and not entry.is_file:
                    folders.append(entry.path)
                elif entry.path not in ("readings/_delta_log", "lost+found"):
                    return str(entry.path)
    return None


def _absolute(location: str | os.PathLike[str]) -> str:
    text = os.fspath(location)
    return text.rstrip("/") if "://" in text else str(Path(text).expanduser().absolute())
