"""The columns of values: their numbers, and the unit, meter and channel of each."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import as_text
from loadkin.meters.files.cells.habits import OpenHabitError
from loadkin.meters.files.cells.numbers import NumberReader, Numbers
from loadkin.meters.files.engine.head import Field, Head
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.rows import Array
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.sheets.sheet import Batch
from loadkin.meters.files.units import UNITS, Unit
from loadkin.meters.files.variables import GHI_OFFSET, QUANTITIES

_AS_IT_IS = Unit("", "share")
_UNSTATED = Unit("", "load", np.nan)
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Values:
    """Its arrays have one row and a place for each column, so that they broadcast over a batch."""

    def __init__(self, fields: list[Field], head: Head, layout: Layout) -> None:
        if not fields:
            raise InputError(f"the layout gives none of its columns the role value. {head.listing}")
        self.fields, self._layout = fields, layout
        self.units = [self._unit(field) for field in fields]
        self.per, self.zero, self.hourly = (
            np.array([part]) for part in list(zip(*self.units, strict=True))[2:]
        )
        self.scale = np.array([[field.column.scale or 1.0 for field in fields]])
        self.channels = self._channels()
        self.float = np.float32 if layout.kind == "readings" and not layout.values.cumulative else np.float64
        # 1.234 Wh among semicolons is as likely to be 1234.
        grouping = head.sheet.separator == ";" and any(u.quantity == "load" and u.per > 1 for u in self.units)
        self.numbers = NumberReader(layout.table.decimal, points_may_group=grouping)
        plain = [field for field in fields[:200] if not field.column.pattern]
        cells = [cell for field in plain for cell in head.samples[field.index][: 1 + 2000 // len(fields)]]
        with suppress(OpenHabitError):
            self.numbers.of_texts(pl.Series(cells, dtype=pl.String))

    def types(self) -> dict[int, pa.DataType | None]:
        # Whole numbers read the same with either mark, and a block that has others comes as text.
        number = pa.from_numpy_dtype(self.float) if self.numbers.habit.choice else pa.int64()
        return {field.index: None if field.column.pattern else number for field in self.fields}

    def __call__(self, batch: Batch) -> Numbers:
        """The columns, one after another."""
        columns = [self._cells(field, batch) for field in self.fields]
        if len(columns) > 1:
            kinds = {column.type for column in columns}
            if len(kinds) > 1 and all(pa.types.is_floating(k) or pa.types.is_integer(k) for k in kinds):
                columns = [column.cast(pa.float64(), safe=False) for column in columns]
            elif len(kinds) > 1 or pa.types.is_dictionary(columns[0].type):
                columns = [self._as_text(column) for column in columns]
        read = self.numbers(pa.concat_arrays(columns) if len(columns) > 1 else columns[0])
        if not any(field.column.missing for field in self.fields):
            return read
        parts = zip(np.split(read.values, len(self.fields)), self.fields, strict=True)
        coded = [np.isin(part, np.array(field.column.missing, part.dtype)) for part, field in parts]
        return replace(read, values=np.where(np.concatenate(coded), np.nan, read.values))

    def in_store_units(self, values: Array, per: Array, zero: Array) -> Array:
        if (self.scale != 1).any():
            values = values * self.scale
        if zero.any():
            values = values - zero
        with np.errstate(over="ignore"):
            return (values if (per == 1).all() else values / per).astype(self.float, copy=False)

    def _as_text(self, column: pa.Array) -> pa.Array:
        """A column that has numbers already takes the decimal mark of those that have text."""
        text = pl.Series(as_text(column), dtype=pl.String)
        if pa.types.is_floating(column.type) and self.numbers.habit.choice == "comma":
            text = text.str.replace(".", ",", literal=True)
        return text.to_arrow().cast(pa.large_string())

    def _cells(self, field: Field, batch: Batch) -> pa.Array:
        cells = field.cells(batch)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            return cells
        if not (field.column.pattern or self._layout.kind == "inputs"):
            return cells
        texts = pl.Series(as_text(cells), dtype=pl.String).str.strip_chars()
        if not field.column.pattern:
            return texts.str.to_lowercase().replace(_TRUTHS).to_arrow()
        try:
            return texts.str.replace(f"^(?:{field.column.pattern})$", "${1}").to_arrow()
        except pl.exceptions.ComputeError:
            raise InputError(f"the layout's pattern for {field.key!r} cannot be used.") from None

    def _unit(self, field: Field) -> Unit:
        kind, name = self._layout.kind, field.column.name
        if kind == "inputs" or (kind == "weather" and name == GHI_OFFSET):
            return _AS_IT_IS
        if kind == "weather" and name not in QUANTITIES:
            raise InputError(f"the layout must name {field.key!r} as one of {', '.join(QUANTITIES)}.")
        if not (unit := UNITS.get(field.column.unit or self._layout.values.unit or "")):
            return _UNSTATED
        if unit.quantity != (quantity := QUANTITIES[name] if name and kind == "weather" else "load"):
            raise InputError(
                f"the layout gives {field.key!r} in {unit.name}, which is no unit of {quantity}."
            )
        if unit.hourly and self._layout.values.cumulative:
            raise InputError(f"a register counts energy, but {field.key!r} is in {unit.name}.")
        return unit

    def _channels(self) -> list[Channel]:
        """A meter's only column is its plain channel. Several are added up, each with its sign."""
        columns = [field.column for field in self.fields]
        if self._layout.kind != "readings":
            return [
                Channel(field.column.name or field.key, covers=field.column.covers) for field in self.fields
            ]
        places = [(column.meter, column.at, column.period, column.sign == "export") for column in columns]
        counts, seen, channels = Counter(places), Counter[object](), []
        timed = [place for c, place in zip(columns, places, strict=True) if (c.at or c.period) and not c.name]
        if len(timed) > 1.5 * len({*timed}):
            raise InputError(
                "it has several columns for each time of day. Give --ignore-columns, or a --layout that "
                "ignores all sets but one or gives each a name."
            )
        for column, place in zip(columns, places, strict=True):
            seen[place] += 1
            # Two columns may have one time of day, for the hour that the autumn repeats.
            name = column.name or (f"column {seen[place]}" if counts[place] > 1 and not column.at else "")
            name = name or ("export" if place[3] else "")
            channels.append(Channel(name.casefold(), place[3], optional=bool(name)))
        return channels
