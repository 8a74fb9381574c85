"""What a table declares: its name, its columns, and where it holds meter IDs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    TIME = pl.Datetime("us", "UTC")
else:

    def __getattr__(name: str) -> object:
        """`TIME`, the type of every time, which imports Polars only when it is asked for."""
        if name != "TIME":
            raise AttributeError(name)
        import polars as pl

        return pl.Datetime("us", "UTC")


@dataclass(frozen=True)
class IdColumn:
    """A column with one meter ID a row. Erasing the meter deletes the row."""

    name: str
    since: str | None = None
    """A date or time column. A row written later is the next occupant's if this is not before the erasure."""


@dataclass(frozen=True)
class IdList:
    """A column with a list of meter IDs a row. Erasing a meter takes it out of the list."""

    name: str
    parallel: tuple[str, ...] = ()
    """List columns with an item for each meter, in the same order."""
    nested: tuple[str, ...] = ()
    """Columns with a list of such parallel lists."""
    drop_emptied: bool = False
    """Whether a row goes with its last meter, as it must where an empty list means every meter."""


@dataclass(frozen=True)
class IdText:
    """A column of free text that may mention a meter. Erasing the meter replaces the whole text."""

    name: str


@dataclass(frozen=True)
class TableSpec:
    """To give a table a column, add it here: older rows read it as null. Columns never go or change type."""

    name: str
    schema: Mapping[str, "pl.DataType | type[pl.DataType]"]
    meter_ids: tuple[IdColumn | IdList | IdText, ...] = ()
