"""A meter's channels, and their net: load is import less export."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Rows, changes, groups
from loadkin.settings.reading import BlankExport, Covers

_MOST = 100


@dataclass(frozen=True)
class Channel:
    name: str
    export: bool = False
    optional: bool = False
    """It is a column, so a meter that lacks the channel has blanks there."""
    covers: Covers | None = None
    """For a weather variable, the period of which it is the mean."""


class Channels:
    """Numbers the channels of an import. A file without channels has only the first."""

    def __init__(self) -> None:
        self._numbers = {Channel(""): 0}
        self.import_named = False
        """A column's name says that it is import, though it has the first channel."""

    def number(self, channel: Channel) -> int:
        if channel not in self._numbers and len(self._numbers) > _MOST:
            raise InputError(f"The files name more than {_MOST} channels, the last being {channel.name!r}.")
        return self._numbers.setdefault(channel, len(self._numbers))

    @property
    def all(self) -> list[Channel]:
        """In the order of their numbers."""
        return list(self._numbers)

    @property
    def exports(self) -> Bools:
        return np.array([channel.export for channel in self._numbers])

    @property
    def import_only(self) -> bool:
        """The files tell import from export, and have no export."""
        return (self.import_named or len(self._numbers) > 1) and not self.exports.any()

    @property
    def optional(self) -> Bools:
        return np.array([channel.optional for channel in self._numbers])


def with_turns_joined(rows: Rows, channels: Channels) -> Rows:
    """Channels of a meter that take turns, as day and night do, become one, even within an interval.

    They take turns if no two in one direction ever have a row for one time. A column's blank is no row.
    """
    if "channel" not in rows:
        return rows
    used = np.flatnonzero(np.bincount(rows["channel"]))
    if len(used) == len(set(channels.exports[used])):
        return rows
    way = 2 * rows["meter"].astype(np.int64) + channels.exports[rows["channel"]]
    way -= way.min()
    on = ~(np.isnan(rows["value"]) & channels.optional[rows["channel"]])
    keys = np.sort((way << 32 | rows["at"])[on] << 7 | rows["channel"][on])
    together = np.zeros(way.max() + 1, bool)
    together[keys[1:][(keys[1:] >> 7 == keys[:-1] >> 7) & (keys[1:] != keys[:-1])] >> 39] = True
    if together[way].all():
        return rows
    lowest = np.full(len(together), _MOST + 1, np.int8)
    np.minimum.at(lowest, way, rows["channel"])
    return rows.replace(channel=np.where(together[way], rows["channel"], lowest[way]))


def netted(rows: Rows, channels: Channels, blank_export: BlankExport | None, account: Account) -> Rows:
    """For rows on the grid: one for each meter and interval, NaN unless all its channels in use are known."""
    if "channel" not in rows:
        return rows
    if (rows["channel"] == rows["channel"][0]).all() and not channels.exports[rows["channel"][0]]:
        return rows.replace(channel=None)
    rows = rows.without(_not_in_use(rows, channels))
    if not len(rows):
        return rows
    # Files write export with either sign.
    export = channels.exports[rows["channel"]]
    kwh = np.where(export, -np.abs(rows["value"]), rows["value"])
    keys = rows["meter"].astype(np.int64) << 32 | rows["at"]
    order = np.argsort(keys, kind="stable")
    begins = changes(keys[order])
    place = np.empty(len(rows), np.int64)
    place[order] = np.cumsum(begins) - 1
    net = rows.replace(channel=None, value=None).take(order[begins])

    if (
        blank_export != "missing"
        and (blank := np.isnan(kwh) & export & channels.optional[rows["channel"]]).any()
    ):
        imported = np.bincount(place, ~export & ~np.isnan(kwh))[place] > 0
        kwh[_zero_exports(rows, blank & imported, export, blank_export)] = 0
    total = np.bincount(place, kwh) + 0.0
    total[_lacking(rows, place, export, net["meter"])] = np.nan
    account.set_aside(rows, np.isnan(total)[place], "in an interval for which another channel has no value")
    updated = (
        np.maximum.reduceat(rows["updated"][order], np.flatnonzero(begins)) if "updated" in rows else None
    )
    return net.replace(value=total, updated=updated)


def _zero_exports(rows: Rows, blank: Bools, export: Bools, said: BlankExport | None) -> Bools:
    """Which blank exports beside a known import are zeros: those of a meter that never exported, or all."""
    if said == "zero":
        return blank
    meter = rows["meter"] - rows["meter"].min()
    exporting = np.bincount(meter, export & (np.abs(rows["value"]) > 0))[meter] > 0
    blanks, values = np.bincount(meter, blank & exporting), np.bincount(meter, export)
    # A few are gaps. Many may be a portal's way to write that nothing was exported.
    if ((blanks >= 6) & (4 * blanks > values)).any():
        raise InputError(
            "A meter's export is often blank where its import is known. Give --blank-export zero if "
            "nothing was exported then, or --blank-export missing to leave those intervals missing."
        )
    zeros: Bools = blank & ~exporting
    return zeros


def _not_in_use(rows: Rows, channels: Channels) -> Bools:
    """Gaps that only say that the meter lacked the channel: all along, or on one side of a swap."""
    gap = np.isnan(rows["value"])
    if not gap.any():
        return gap
    firsts, counts = groups(rows.begins())
    keys = rows["meter"].astype(np.int64) << 32 | rows["at"]
    start = np.minimum.reduceat(np.where(gap, np.iinfo(np.int64).max, keys), firsts)
    stop = np.maximum.reduceat(np.where(gap, -2, keys), firsts) + 1
    absent = (stop < 0) & channels.optional[rows["channel"][firsts]]
    before = np.repeat(np.where(np.isin(start, stop), start, -1), counts)
    after = np.repeat(np.where(np.isin(stop, start), stop, np.iinfo(np.int64).max), counts)
    unused: Bools = np.repeat(absent, counts) | (keys < before) | (keys >= after)
    return unused


def _lacking(rows: Rows, place: Int64s, export: Bools, meter: Int64s) -> Bools:
    """Which of the meters' intervals have no row for a channel that should be there."""
    size = len(meter)
    imports, exports = (np.bincount(place, way, size) for way in (~export, export))
    meters, intervals = groups(changes(meter))

    def ever(happens: Bools) -> Bools:
        return np.repeat(np.logical_or.reduceat(happens, meters), intervals)

    # Channels that take turns, such as day and night registers, are not expected beside each other.
    firsts, counts = groups(rows.begins())
    first, stop = place[firsts], place[firsts + counts - 1] + 1
    both_ways = ever((imports > 0) & (exports > 0))
    together = np.where(export[firsts], both_ways[first], ever(imports > 1)[first])
    steady = together & (4 * counts >= 3 * (stop - first))
    marks = np.bincount(first[steady], minlength=size + 1) - np.bincount(stop[steady], minlength=size + 1)
    present = np.bincount(place, np.repeat(steady, counts), size)
    lacking: Bools = (present < np.cumsum(marks)[:size]) | (both_ways & (imports == 0))
    return lacking
