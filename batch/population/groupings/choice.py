"""The groupings that can take the place of the clusters."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
import polars as pl

from loadkin.batch.population.groupings.named import named_groups
from loadkin.batch.population.groups import BETWEEN_LEVELS, TOTAL, Groups
from loadkin.batch.population.recent import Recent
from loadkin.errors import InputError, SettingError
from loadkin.meters.portfolio.records import attribute_name
from loadkin.meters.portfolio.register import Register
from loadkin.meters.store import Store
from loadkin.settings.reading import ListSettings

if TYPE_CHECKING:
    import os

    import pandas as pd

GroupsInput: TypeAlias = "str | os.PathLike[str] | pl.DataFrame | pd.DataFrame"

_MOST_LEVELS = 8
# Columns of the register that are no attributes, and can still be levels.
_OWN_COLUMNS = ("meter_id", "station")


class Grouping(Protocol):
    @property
    def name(self) -> str:
        """Short, and the same for the same grouping on every day."""

    def groups(self, recent: Recent, day: int) -> Groups:
        """The groups on the delivery `day`."""


def choose_grouping(
    store: Store,
    *,
    by: Sequence[str] = (),
    groups: "GroupsInput | None" = None,
    min_size: int,
    encoding: str | None = None,
) -> Grouping | None:
    """None stands for the clusters. A store of aggregates has no minimum, and is never clustered."""
    aggregates = store.settings.aggregates
    fewest = 1 if aggregates else min_size
    if by and groups is not None:
        raise SettingError("Give either --by or --groups. To use both, add the groups with `loadkin meters`.")
    if by:
        return ByAttributes(store, (by,) if isinstance(by, str) else tuple(by), fewest)
    if groups is not None:
        from loadkin.meters.files.frames import read_group_files

        return ListedGroups.of(read_group_files(groups, ListSettings(encoding=encoding)).frame, fewest)
    return EachMeter() if aggregates else None


@dataclass(frozen=True, eq=False)
class ListedGroups:
    """One level, from a list of `meter_id` and `group`."""

    table: pl.DataFrame
    fewest: int

    @classmethod
    def of(cls, table: pl.DataFrame, fewest: int) -> "ListedGroups":
        table = table.select("meter_id", "group").unique().sort("meter_id")
        if len(twice := table["meter_id"].filter(table["meter_id"].is_duplicated())):
            raise InputError(f"The meter {twice[0]!r} is in more than one group.")
        if (table["group"] == TOTAL).any():
            raise InputError(f"No group may be named {TOTAL!r}: that is the sum of them all.")
        if table["group"].str.contains(BETWEEN_LEVELS, literal=True).any():
            raise InputError("A group's name holds a control character.")
        return cls(table, fewest)

    @property
    def name(self) -> str:
        return f"groups {hashlib.sha256(self.table.write_csv().encode()).hexdigest()[:6]}"

    def groups(self, recent: Recent, day: int) -> Groups:
        names = _of_active(self.table, recent).select("group")
        if names["group"].is_null().all():
            raise InputError(f"None of the active meters, such as {recent.meters[0]!r}, is in the groups.")
        return named_groups(names, [""], recent, self.fewest)


class ByAttributes:
    """A level for each of some attributes of the register."""

    def __init__(self, store: Store, attributes: tuple[str, ...], fewest: int) -> None:
        self._store, self._fewest = store, fewest
        self._given = [name.strip() for name in attributes]
        self._columns = [attribute_name(name) for name in attributes]
        if len(set(self._columns)) < len(attributes) or len(attributes) > _MOST_LEVELS:
            raise SettingError(f"--by takes up to {_MOST_LEVELS} attributes, each once.")
        self._register: Register | None = None

    @property
    def name(self) -> str:
        return " ".join(["by", *self._columns])

    def groups(self, recent: Recent, day: int) -> Groups:
        register = self._register.refreshed(self._store) if self._register else Register.of(self._store)
        self._register = register
        attributes = [name for name in self._columns if name not in _OWN_COLUMNS]
        if unknown := [name for name in attributes if name not in register.attributes]:
            known = f"It has {', '.join(register.attributes)}. " if register.attributes else ""
            raise SettingError(
                f"The register has no attribute {unknown[0]!r}. {known}Add one with `loadkin meters FILE`."
            )
        levels = _of_active(register.on(day, attributes), recent).select(self._columns)
        if empty := [column.name for column in levels if column.is_null().all()]:
            raise InputError(
                f"None of the active meters, such as {recent.meters[0]!r}, has a {empty[0]} in the register."
            )
        return named_groups(levels, [f"{name}=" for name in self._given], recent, self._fewest)


@dataclass(frozen=True)
class EachMeter:
    """For a store whose meters are substations or zones."""

    name: str = "each meter"

    def groups(self, recent: Recent, day: int) -> Groups:
        if TOTAL in recent.rows:
            raise InputError(
                f"A meter is named {TOTAL!r}, as the sum of all meters is. If it is that sum, it would count "
                "twice: take it off supply with `loadkin meters`. If not, import it under another ID."
            )
        names = sorted(recent.meters)
        return Groups(names, np.argsort(recent.rows_of(names)).astype(np.int32))


def _of_active(table: pl.DataFrame, recent: Recent) -> pl.DataFrame:
    active = recent.meter_ids.to_frame("meter_id")
    return active.join(table, "meter_id", "left", maintain_order="left")
