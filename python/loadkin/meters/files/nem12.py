"""AEMO's NEM12: a 200 record names a channel, each 300 record is a day of it, and 400 records flag parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import NONE, stamp
from loadkin.meters.files.cells.names import UNITS
from loadkin.meters.files.cells.numbers import NumberReader
from loadkin.meters.files.cells.zones import EARLIEST, LATEST
from loadkin.meters.files.intake import Intake
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.text import blocks
from loadkin.meters.files.tables.labels import NOT_LOAD

_MARKET_TIME = 10 * 3600
"""Ahead of UTC, all year."""
_OPENING = re.compile(
    r'\s*"?(?:100"?([,;\t]) ?"?NEM1[23]|200"?([,;\t])"?\w+"?\2"?(?:[A-Z]\w)+"?\2\w*"?\2"?[A-Z]\w"?\2)', re.I
)
_DAYS_AT_ONCE = 10_000


def separator_of(lines: list[str]) -> str | None:
    """None unless the lines open a NEM12 file, whose 100 record portals often leave off."""
    opening = next(filter(None, map(_OPENING.match, lines[:5])), None)
    return opening and (opening[1] or opening[2])


@dataclass(frozen=True)
class _Stream:
    """A 200 record."""

    nmi: str
    meter: int
    channel: int
    """-1 unless it is active energy, in or out."""
    in_kilo: float
    seconds: int


@dataclass
class _Days:
    facts: list[tuple[int, int, int, int, int, int]] = field(default_factory=list)
    """Line, meter, channel, seconds, midnight and time of update."""
    in_kilo: list[float] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    nulls: list[tuple[int, int]] = field(default_factory=list)
    count: int = 0


def nem12_rows(document: Document, separator: str, intake: Intake) -> Iterator[Rows]:
    intake.account.begin(document.name)
    intake.account.describe(document.name, "NEM12; E channels less B channels; market time, UTC+10")
    quality = re.compile(f"{separator} *([AEFNSV])\\d* *(?:{separator}|$)")
    days, stream, count, kind = _Days(), None, 0, ""
    lines = (line for block in blocks(document, intake.settings.encoding) for line in block.splitlines())
    for number, raw in enumerate(lines, 1):
        line = raw.decode().replace('"', "")
        if not line.strip(f" {separator}"):
            continue
        kind, first, rest = [*line.split(separator, 2), "", ""][:3]
        try:
            match kind.strip():
                case "300" if stream:
                    if len(days.values) >= _DAYS_AT_ONCE:
                        yield _rows(days, separator, intake)
                        days = _Days()
                    count = _add_day(days, number, stream, first, rest, quality, separator)
                case "400" if count:
                    last, flag = rest.split(separator)[:2]
                    if not 1 <= int(first) <= int(last) <= count:
                        raise InputError(f"the 400 record flags intervals {first} to {last} of {count}.")
                    if flag.strip().startswith("N"):
                        days.nulls.append(
                            (days.count - count + int(first) - 1, days.count - count + int(last))
                        )
                case "200":
                    stream, count = _stream([cell.strip() for cell in line.split(separator)], intake), 0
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
        yield _rows(days, separator, intake)
    if kind.strip() != "900":
        intake.account.note(f"{document.name} does not end with a 900 record, so it may have been cut short")


def _stream(cells: list[str], intake: Intake) -> _Stream:
    nmi, suffix, unit, minutes = cells[1], cells[4].upper(), UNITS.get(cells[7].lower()), int(cells[8])
    if not nmi or minutes <= 0 or 1440 % minutes:
        raise ValueError
    channel = -1
    if suffix[:1] in ("E", "B"):
        if unit is None:
            raise InputError(
                f"channel {suffix} of {nmi} has the unit {cells[7]!r}, which is not one of energy."
            )
        channel = intake.channels.number(Channel(suffix.lower(), export=suffix[0] == "B"))
    in_kilo = unit.in_kilo * (60 / minutes if unit.power else 1) if unit else 1
    return _Stream(nmi, intake.meters.number(nmi), channel, in_kilo, 60 * minutes)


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
    if flag[1] == "N":
        days.nulls.append((days.count - count, days.count))
    return count


@lru_cache(maxsize=1 << 12)
def _seconds(cell: str) -> int:
    read = stamp(cell)
    return read.day_first * 86400 + max(read.seconds, 0) if read.day_first == read.month_first else NONE


def _rows(days: _Days, separator: str, intake: Intake) -> Rows:
    account = intake.account
    line, meter, channel, seconds, midnight, updated = np.array(days.facts).T
    counts = 86400 // seconds
    cells = pc.split_pattern(pa.array(days.values), separator).flatten()
    numbers = NumberReader(
        "comma" if separator != "," and any("," in day for day in days.values) else "point"
    )(cells)
    value = (numbers.values / np.repeat(days.in_kilo, counts)).astype(np.float32)
    for first, stop in days.nulls:
        value[first:stop] = np.nan
    start = np.arange(days.count) - np.repeat(np.cumsum(counts) - counts, counts)
    start = start * np.repeat(seconds, counts) + np.repeat(midnight - _MARKET_TIME, counts)
    micros = np.where((updated > EARLIEST) & (updated < LATEST), (updated - _MARKET_TIME) * 10**6, 0)
    by_day = {
        "meter": meter.astype(np.int32),
        "channel": channel.astype(np.int8),
        "seconds": seconds.astype(np.int32),
        "line": account.lines(line),
        "updated": micros,
    }
    rows = Rows(
        at=start.astype(np.uint32), value=value, **{k: np.repeat(v, counts) for k, v in by_day.items()}
    )
    account.rows += len(line)
    account.values += len(rows)
    other = rows["channel"] < 0
    unreadable = np.zeros(len(rows), bool) if numbers.unreadable is None else numbers.unreadable & ~other
    account.reject(NOT_LOAD, rows["line"][other], sound=True)
    account.reject("not a number", rows["line"][unreadable], numbers.example)
    account.missing += int((np.isnan(value) & ~other & ~unreadable).sum())
    return rows.without(other)
