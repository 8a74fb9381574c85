"""AEMO's NEM12: a 200 record names a channel, each 300 record is a day of it, and 400 records flag parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import lru_cache
from sys import intern

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import NONE, stamp
from loadkin.meters.files.cells.numbers import NumberReader
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, localise, zone_of
from loadkin.meters.files.engine.labels import NOT_LOAD
from loadkin.meters.files.engine.sieve import SKIPPED_TIME
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.text import blocks
from loadkin.meters.files.state import ImportState
from loadkin.meters.files.units import UNITS

_UNITS = {name.lower(): unit for name, unit in UNITS.items() if unit.quantity == "load"}
_DAYS_AT_ONCE = 10_000
_NULL, _FORWARD, _SUBSTITUTES = "N", "E", "SF"
"""Quality flags. A forward estimate is made for days that have not been read yet, and so is no reading."""


@dataclass(frozen=True)
class _Stream:
    """A 200 record."""

    nmi: str
    meter: int
    channel: int
    """-1 unless it is active energy, in or out."""
    in_kilo: float
    seconds: int
    suffix: str
    configuration: str
    """The suffixes of all the meter's channels, such as E1E2B1."""


@dataclass
class _Days:
    facts: list[tuple[int, int, int, int, int, int]] = field(default_factory=list)
    """Line, meter, channel, seconds, midnight and time of update."""
    in_kilo: list[float] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    flags: list[tuple[int, int, str]] = field(default_factory=list)
    """The first value, the one past the last, and their flag."""
    count: int = 0


class Nem12Reader:
    def __init__(self, state: ImportState, signs: dict[str, str]) -> None:
        """`signs` are of --import-channels and --export-channels. Only NEM12's own suffixes apply."""
        self._state = state
        self._signs = {
            name.upper(): sign for name, sign in signs.items() if re.fullmatch(r"(?i)[EB]\w", name)
        }
        self._days: dict[tuple[int, str], dict[str, set[str]]] = {}
        """For each meter and configuration, the dates that each of its channels has."""

    def rows(self, document: Document, separator: str, zone: str) -> Iterator[Rows]:
        state, clock = self._state, zone_of(zone)
        state.account.begin(document.name)
        load = (
            ", ".join(f"{name} is {sign}" for name, sign in self._signs.items())
            or "E channels less B channels"
        )
        state.account.describe(document.name, f"NEM12; {load}; times on the clock of {clock}")
        quality = re.compile(f"{separator} *([AEFNSV])\\d* *(?:{separator}|$)")
        days, stream, count, kind, dates = _Days(), None, 0, "", set[str]()
        lines = (
            line for block in blocks(document, state.layout.table.encoding) for line in block.splitlines()
        )
        for number, raw in enumerate(lines, 1):
            line = raw.decode().replace('"', "")
            if not line.strip(f" {separator}"):
                continue
            kind, first, rest = [*line.split(separator, 2), "", ""][:3]
            try:
                match kind.strip():
                    case "300" if stream:
                        if len(days.values) >= _DAYS_AT_ONCE:
                            yield _rows(days, separator, clock, state)
                            days = _Days()
                        count = _add_day(days, number, stream, first, rest, quality, separator)
                        dates.add(intern(first.strip()))
                    case "400" if count:
                        last, flag = rest.split(separator)[:2]
                        if not 1 <= int(first) <= int(last) <= count:
                            raise InputError(f"the 400 record flags intervals {first} to {last} of {count}.")
                        before = days.count - count
                        days.flags.append((before + int(first) - 1, before + int(last), flag.strip()[:1]))
                    case "200":
                        cells = [cell.strip() for cell in line.split(separator)]
                        stream, count = _stream(cells, self._signs, state), 0
                        channels = self._days.setdefault((stream.meter, stream.configuration), {})
                        dates = channels.setdefault(stream.suffix, set()) if stream.channel >= 0 else set()
                    case "100" if first.strip().upper() != "NEM12":
                        raise InputError(f"it is {first}, which holds no interval data.")
                    case "100" | "500" | "900":
                        pass
                    case _ if stream or kind.strip().isdigit():
                        raise InputError(f"a {kind[:20]!r} record does not belong here.")
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            except (ValueError, IndexError):
                raise InputError(f"line {number}: the {kind} record is malformed.") from None
        if days.values:
            yield _rows(days, separator, clock, state)
        if kind.strip() != "900":
            state.account.note(
                f"{document.name} does not end with a 900 record, so it may have been cut short"
            )

    def note_partial_meters(self) -> None:
        """After the last file: the meters that lack, on some day, one of their channels of load."""
        partial, given = self._state.guesses.setdefault("channels", set()), dict[int, dict[str, set[str]]]()
        for (meter, _), channels in self._days.items():
            for suffix, dates in channels.items():
                given.setdefault(meter, {})[suffix] = dates | given.get(meter, {}).get(suffix, set())
        for (meter, configuration), channels in self._days.items():
            # A configuration without E1 may list the file's channels, and not the meter's.
            expected = {
                *re.findall(r"[EB]\w", configuration),
                *([] if "E1" in given.get(meter, {}) else ["E1"]),
            }
            expected = expected.intersection(self._signs or expected)
            dates = set().union(*channels.values())
            if any(not dates <= given.get(meter, {}).get(suffix, set()) for suffix in expected):
                partial.add(self._state.meters.ids[meter])


def _stream(cells: list[str], signs: dict[str, str], state: ImportState) -> _Stream:
    nmi, suffix, unit, minutes = cells[1], cells[4].upper(), _UNITS.get(cells[7].lower()), int(cells[8])
    if not nmi or minutes <= 0 or 1440 % minutes:
        raise ValueError
    channel = -1
    if sign := signs.get(suffix) if signs else {"E": "import", "B": "export"}.get(suffix[:1]):
        if unit is None:
            raise InputError(
                f"channel {suffix} of {nmi} has the unit {cells[7]!r}, which is not one of energy."
            )
        channel = state.channels.number(Channel(suffix.lower(), export=sign == "export"))
    in_kilo = unit.per * (60 / minutes if unit.hourly else 1) if unit else 1
    if (meter := state.meters.number(nmi)) < 0:
        raise ValueError
    return _Stream(nmi, meter, channel, in_kilo, 60 * minutes, suffix, cells[2].upper())


def _add_day(
    days: _Days, line: int, stream: _Stream, date: str, rest: str, quality: re.Pattern[str], separator: str
) -> int:
    # The flag is near the end, and the values before it need no search.
    expected = 86400 // stream.seconds
    flag = quality.search(rest, max(len(rest) - 60, 0))
    if not flag or rest.count(separator, 0, flag.start()) + 1 != expected:
        flag = quality.search(rest)
    values = rest[: flag.start()] if flag else rest.rstrip(separator)
    if (count := values.count(separator) + 1) != expected:
        raise InputError(
            f"the 300 record of meter {stream.nmi} holds {count} values, but its 200 record's interval "
            f"length of {stream.seconds // 60} minutes needs {expected}."
        )
    midnight = _seconds(date)
    if not flag or not EARLIEST <= midnight < LATEST:
        raise ValueError
    after = rest[flag.end() :].split(separator)
    updated = _seconds(after[2]) if len(after) > 2 else NONE
    days.facts.append((line, stream.meter, stream.channel, stream.seconds, midnight, updated))
    days.in_kilo.append(stream.in_kilo)
    days.values.append(values)
    days.count += count
    if flag[1] in _NULL + _FORWARD + _SUBSTITUTES:
        days.flags.append((days.count - count, days.count, flag[1]))
    return count


@lru_cache(maxsize=1 << 12)
def _seconds(cell: str) -> int:
    read = stamp(cell)
    return read.day_first * 86400 + max(read.seconds, 0) if read.day_first == read.month_first else NONE


def _rows(days: _Days, separator: str, zone: tzinfo, state: ImportState) -> Rows:
    account = state.account
    line, meter, channel, seconds, midnight, updated = np.array(days.facts).T
    counts = 86400 // seconds
    # NEM12 has no thousands marks, so a spreadsheet's comma and a point are both decimal marks.
    texts = days.values if separator == "," else [day.replace(",", ".") for day in days.values]
    numbers = NumberReader("point", checked=False)(pc.split_pattern(pa.array(texts), separator).flatten())
    value = (numbers.values / np.repeat(days.in_kilo, counts)).astype(np.float32)
    flags = np.zeros(days.count, "S1")
    for first, stop, flag in days.flags:
        flags[first:stop] = flag.encode("ascii", "replace")
    wall = np.arange(days.count) - np.repeat(np.cumsum(counts) - counts, counts)
    start = localise(wall * np.repeat(seconds, counts) + np.repeat(midnight, counts), zone)
    micros = np.where((updated > EARLIEST) & (updated < LATEST), localise(updated, zone).seconds * 10**6, 0)
    by_day = {
        "meter": meter.astype(np.int32),
        "channel": channel.astype(np.int8),
        "seconds": seconds.astype(np.int32),
        "line": account.lines(line),
        "updated": micros,
    }
    rows = Rows(
        at=start.seconds.astype(np.uint32),
        fold=start.fold,
        **{k: np.repeat(v, counts) for k, v in by_day.items()},
    )
    account.rows += len(line)
    account.values += len(rows)
    other = rows["channel"] < 0
    forward = (flags == _FORWARD.encode()) & ~other
    skipped = np.zeros(len(rows), bool) if start.skipped is None else start.skipped & ~other & ~forward
    counted = ~(other | forward | skipped)
    unreadable = np.zeros(len(rows), bool) if numbers.unreadable is None else numbers.unreadable & counted
    value[forward | (flags == _NULL.encode())] = np.nan
    account.reject(NOT_LOAD, rows["line"][other], sound=True)
    account.reject("forward estimates (flag E), which are not readings", rows["line"][forward], sound=True)
    account.reject(SKIPPED_TIME, rows["line"][skipped])
    account.reject("not a number", rows["line"][unreadable], numbers.example)
    account.missing += int((np.isnan(value) & counted & ~unreadable).sum())
    account.estimated += int((np.isin(flags, [flag.encode() for flag in _SUBSTITUTES]) & counted).sum())
    return rows.replace(value=value).without(other | skipped)
