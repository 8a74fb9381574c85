"""Columns whose text says what a row's values mean: their channel, direction, unit, quality or clock."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone, tzinfo

import numpy as np

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import NONE, OFFSET, offset_seconds
from loadkin.meters.files.cells.distinct import Distinct, identifier, trimmed
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.engine.clocks import Clocks
from loadkin.meters.files.engine.head import Field, Fields, Head
from loadkin.meters.files.engine.values import Values
from loadkin.meters.files.rows import Array
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.sheets.sheet import Batch
from loadkin.meters.files.state import ImportState
from loadkin.meters.files.units import UNITS

NOT_LOAD = "of gas, reactive energy or something else that is not electrical load"
CHANNEL_OPTIONS = "Give --import-channels and --export-channels."

Meaning = Callable[[Field, str], str]
"""Is asked what a text means that the layout does not list. An empty answer says that it is not known."""


@dataclass
class Labels:
    """Arrays broadcast to rows x value columns."""

    per: Array
    zero: Array
    hourly: Bools
    """These three are the parts of each value's `Unit`."""
    channel: Array | None = None
    marked: dict[str, Bools] = field(default_factory=dict)
    """The values that are `ignore`, `missing` or `estimated`, where there are any."""


class Labeller:
    def __init__(
        self, fields: Fields, head: Head, values: Values, zone: str | None, state: ImportState, ask: Meaning
    ) -> None:
        self._values, self._state, self._ask = values, state, ask
        self._fields, self._zone_field = fields.every("channel", "flow", "unit", "flag"), fields.one("zone")
        self._zone = zone_of(zone) if zone else None if self._zone_field else zone_of(state.timezone)
        labelled = [*self._fields, *fields.every("zone")]
        self.meanings = {each.key: dict(each.column.labels) for each in labelled}
        """What each column's texts mean, with the answers so far."""
        self._flags: dict[str, set[str]] = {each.key: set() for each in fields.every("flag")}
        self._signed: dict[str, bool] = {}
        indices = np.array([[each.index for each in values.fields]])
        self._about = {
            each.key: indices == head.find(each.column.of) if each.column.of else np.ones((1, 1), bool)
            for each in self._fields
        }
        for each in self._fields:
            if not self._about[each.key].any():
                raise InputError(
                    f"the layout says that {each.key!r} is of {each.column.of!r}, which has no values."
                )
        self._distinct = list(dict.fromkeys(values.channels))
        self._column_channel = np.array([self._distinct.index(channel) for channel in values.channels])

    def clocks(self, batch: Batch, dated: Bools | None) -> Clocks:
        if not self._zone_field or dated is None:
            return Clocks([self._zone])
        cells = Distinct.of(self._zone_field.cells(batch))
        zones: list[tzinfo | None] = [
            zone_of(meant[0]) if meant else self._zone
            for meant in self._meant(self._zone_field, cells, dated)
        ]
        distinct = list(dict.fromkeys(zones)) or [self._zone]
        codes = (
            cells.spread(np.array([distinct.index(zone) for zone in zones])) if len(distinct) > 1 else None
        )
        return Clocks(distinct, codes)

    def __call__(self, batch: Batch, counted: Callable[[], Bools], numbers: Array) -> Labels:
        """`counted` gives the rows that are not rejected anyway. The others' labels may be anything."""
        labels = Labels(self._values.per, self._values.zero, self._values.hourly)
        if not self._fields:
            labels.channel = self._plain_channels()
            return labels
        rows, ways = counted(), []
        for each in sorted(self._fields, key=lambda each: each.column.role != "unit"):
            cells, about = Distinct.of(each.cells(batch)), self._about[each.key]
            flagged = each.column.role == "flag"
            meant = self._meant(
                each, cells, rows & (about & ~np.isnan(numbers)).any(axis=1) if flagged else rows
            )
            for word in ("ignore", "missing", "estimated"):
                if any(has := [word in words for words in meant]):
                    marked = cells.spread(np.array(has))[:, None] & about
                    labels.marked[word] = labels.marked.get(word, False) | marked
            if "ignore" in labels.marked:
                rows = rows & ~labels.marked["ignore"].all(axis=1)
            self._add_units(labels, meant, cells, about)
            if each.column.role == "channel" or any({"import", "export"} & set(words) for words in meant):
                ways.append((each, cells, meant))
        labels.channel = self._channels(ways, rows)
        return labels

    def _meant(self, each: Field, cells: Distinct, rows: Bools) -> list[list[str]]:
        """The words of each distinct cell's meaning, and none for a cell that is in none of the `rows`."""
        meanings, meant = self.meanings[each.key], [list[str]() for _ in cells.texts]
        for code in np.flatnonzero(np.bincount(cells.codes[rows])).tolist():
            text = trimmed(cells.texts[code])
            if text not in meanings:
                meanings[text] = (
                    meanings["*"] if "*" in meanings else _offset(each, text) or self._ask(each, text)
                )
            meant[code] = meanings[text].split()
            if each.key in self._flags:
                self._flags[each.key].add(text)
        # A flag that never changes says nothing about one value against another.
        flags = self._flags.get(each.key, ())
        if len(flags) > 1 and (unknown := sorted(flag for flag in flags if not meanings[flag])):
            raise InputError(
                f"it is not known what the flag {unknown[0]!r} in {each.key!r} means. Give --missing-flags "
                f"with those of {sorted(flags)[:8]} that mark a missing value, "
                f"or --ignore-columns {each.key!r}."
            )
        return meant

    def _add_units(self, labels: Labels, meant: list[list[str]], cells: Distinct, about: Bools) -> None:
        units = [next((UNITS[word] for word in words if word in UNITS), None) for words in meant]
        if any(units):
            stated = cells.spread(np.array([unit is not None for unit in units]))[:, None] & about
            per, zero, hourly = cells.spread(np.array([(unit or UNITS["kWh"])[2:] for unit in units])).T[
                ..., None
            ]
            labels.per, labels.zero = np.where(stated, per, labels.per), np.where(stated, zero, labels.zero)
            labels.hourly = np.where(stated, hourly > 0, labels.hourly)

    def _channels(self, ways: list[tuple[Field, Distinct, list[list[str]]]], rows: Bools) -> Array:
        """A row's channel is named by its texts in the columns of channels, and signed by any label."""
        if not ways:
            return self._plain_channels()
        key = np.ravel_multi_index(
            [cells.codes for _, cells, _ in ways], [len(meant) or 1 for *_, meant in ways]
        )
        _, firsts, index = np.unique(np.where(rows, key, -1), return_index=True, return_inverse=True)
        numbers = np.zeros((len(firsts), len(self._distinct)), np.int8)
        for place, row in enumerate(firsts):
            if rows[row]:
                own = (
                    cells.texts[int(cells.codes[row])] for f, cells, _ in ways if f.column.role == "channel"
                )
                name = " ".join(filter(None, map(identifier, own)))
                words = {word for _, cells, meant in ways for word in meant[cells.codes[row]]}
                self._check_sign(name, ways[0][0], signed=not words.isdisjoint(("import", "export")))
                numbers[place] = self._numbers(name, export="export" in words)
        by_row: Array = (numbers if len(self._distinct) == 1 else numbers[:, self._column_channel])[index]
        return by_row

    def _plain_channels(self) -> Array:
        """Those of the columns, for rows that name none."""
        return self._numbers("", export=False).take(self._column_channel).reshape(1, -1)

    def _numbers(self, name: str, *, export: bool) -> Array:
        """The import's number for each of the columns' channels, in rows of this name and direction."""

        def in_row(channel: Channel) -> Channel:
            if self._state.kind != "readings":
                return replace(channel, name=name or channel.name)
            whole = f"{name.casefold()} {channel.name}".strip() or ("export" if export else "")
            return replace(channel, name=whole, export=export or channel.export)

        return np.array([self._state.channels.number(in_row(channel)) for channel in self._distinct], np.int8)

    def _check_sign(self, name: str, each: Field, *, signed: bool) -> None:
        """One channel is the load, whatever its name. Several have to say how they add up."""
        self._signed[name] = self._signed.get(name, False) or signed
        if self._state.kind == "readings" and len(self._signed) > 1 and not all(self._signed.values()):
            unsigned = next(seen for seen, signed in self._signed.items() if not signed)
            raise InputError(
                f"{each.key!r} has several channels, and it is not clear how {unsigned!r} counts. "
                f"{CHANNEL_OPTIONS} Channels in neither are left out."
            )


def _offset(each: Field, text: str) -> str | None:
    """The zone that a cell gives as an offset: `+02:00`, or `7200` under a name that says seconds."""
    seconds = NONE
    if (
        each.column.role == "zone"
        and "seconds" in each.key.lower()
        and re.fullmatch(r"-?\d{1,5}(\.0)?", text)
    ):
        seconds = int(float(text))
    elif each.column.role == "zone" and each.constant is None and re.fullmatch(f"{OFFSET}|UTC|Z", text):
        seconds = offset_seconds(text.lower())
    return (
        str(timezone(timedelta(seconds=seconds))) if abs(seconds) <= 14 * 3600 and seconds % 60 == 0 else None
    )
