"""A meter's channels, and their net: load is import less export."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Rows, changes, groups

_MOST = 100


@dataclass(frozen=True)
class Channel:
    name: str
    export: bool = False
    optional: bool = False
    """It is a column, so a meter that lacks the channel has blanks there."""


class Channels:
    """Numbers the channels of an import. A file without channels has only the first."""

    def __init__(self) -> None:
        self._numbers = {Channel(""): 0}
        self.import_named = False
        """A column's name says that it is import, though it has the first channel."""

    def number(self, channel: Channel) -> int:
        if len(self._numbers) > _MOST:
            raise InputError(f"The files name more than {_MOST} channels, the last being {channel.name!r}.")
        return self._numbers.setdefault(channel, len(self._numbers))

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


def netted(rows: Rows, channels: Channels, account: Account) -> Rows:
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

    if (blank := np.isnan(kwh) & channels.optional[rows["channel"]]).any():
        kwh[blank & _another_is_on(2 * place + export, ~np.isnan(kwh), 2 * rows["meter"] + export)] = 0
    total = np.bincount(place, kwh) + 0.0
    total[_lacking(rows, place, export, net["meter"])] = np.nan
    account.set_aside(rows, np.isnan(total)[place], "in an interval for which another channel has no value")
    updated = (
        np.maximum.reduceat(rows["updated"][order], np.flatnonzero(begins)) if "updated" in rows else None
    )
    return net.replace(value=total, updated=updated)


def _another_is_on(interval: Int64s, known: Bools, meter: Int64s) -> Bools:
    """Whether a row's interval has a value, in a meter whose channels take turns, as day and night do.

    `interval` and `meter` are numbered apart for import and export.
    """
    values = np.bincount(interval, known)[interval]
    found: Bools = (values == 1) & (np.bincount(meter, values > 1)[meter] == 0)
    return found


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
