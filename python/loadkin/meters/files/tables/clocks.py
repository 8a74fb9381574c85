"""The clock that a table says its times are on: in a column's name, in a column, or in a line above it."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo

import numpy as np

from loadkin.errors import InputError, SettingError
from loadkin.meters.files.cells.dates import NONE, ZONES, are_ranges, offset_seconds, stamp, time_of_day
from loadkin.meters.files.cells.distinct import Distinct, trimmed
from loadkin.meters.files.cells.names import name
from loadkin.meters.files.cells.stamps import Stamps
from loadkin.meters.files.cells.zones import Instants, zone_of
from loadkin.meters.files.sheets.sheet import Batch
from loadkin.meters.files.tables.header import Column, Header
from loadkin.meters.files.tables.when import Moment

ZONE_LABELS = frozenset(
    {"timezone", "tz", "tijdzone", "zeitzone", "fuseauhoraire"}
    | {f"{word}offset" for word in ("utc", "gmt", "tz", "timezone", "time")}
)
_UTC = {"utc", "gmt", "zulu"}
_SHORT = ZONES.keys() - {"z"} | _UTC | {"cst", "ist", "jst", "awst", "acst", "acdt", "eastern", "pacific"}
_OFFSET = r"(?i:(?:utc|gmt) ?)?[+-](?:\d\d:?\d\d|\d\d?(?::\d\d)?)(?![\d.,:])"
_IANA = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Canada|Etc)/[\w/+-]+"
_SEASONS = datetime(2024, 1, 15), datetime(2024, 7, 15)


class FileClock:
    """`usual` is the zone of --file-timezone if that was `given`, and otherwise the store's."""

    def __init__(self, header: Header, time: Moment, usual: tzinfo, *, given: bool) -> None:
        self.zone, self.stated = usual, given
        self.column: Column | None = None
        """It names each row's zone."""
        self._given, self._offsets = given, False
        named = [c.name.text for c in time.columns if _names_zone(c.name.text)]
        column = None if named else next((c for c in header.columns[:400] if holds_zones(c)), None)
        if _has_offsets(time):
            with suppress(InputError):
                self._take(named)
        elif column:
            self.column, self._offsets = column, all(_offset(cell) != NONE for cell in column.cells)
            if self._offsets:
                self.zone, self.stated = zone_of("UTC"), True
            else:
                self._take(sorted(set(column.cells)))
        else:
            self._take(named or _said_above(header))

    def __str__(self) -> str:
        if self.column and self._offsets:
            return f"with the offsets in {self.column.label}"
        return f"{self.zone} unless they have an offset"

    def in_utc(self, instants: Instants, stamps: Stamps, batch: Batch) -> Instants:
        """For instants that were found on `zone`, allow for each row's own."""
        if self.column is None:
            return instants
        cells = Distinct.of(batch.columns[self.column.index])
        if self._offsets:
            offsets = cells.spread(np.array([_offset(trimmed(text)) for text in cells.texts], np.int64))
            offsets = np.where(stamps.in_utc, 0, offsets)
            return replace(instants, seconds=(instants.seconds.T - offsets).T)
        known = {"", self.column.name.text, *self.column.cells}
        if not self._given and (others := sorted(set(map(trimmed, cells.texts)) - known)):
            raise InputError(
                f"{self.column.label} has {others[0]!r} as well as {self.column.cells[0]!r}. "
                "Import each zone's rows apart, or give --file-timezone if all the times are on one clock."
            )
        return instants

    def _take(self, texts: list[str]) -> None:
        said = " / ".join(dict.fromkeys(texts))
        if not said or name(said).words in (["local"], ["local", "time"]):
            return
        zone = _exactly(said)
        if zone and self._given and any(zone.utcoffset(at) != self.zone.utcoffset(at) for at in _SEASONS):
            raise InputError(f"it gives its times' zone as {said!r}, but --file-timezone says {self.zone}.")
        # CET is written both for a clock that keeps summer time and for one that does not.
        own = {str(self.zone.tzname(at)).lower() for at in _SEASONS}
        is_usual = own == _SHORT.intersection(name(said).words) and not re.search(r"\d", said)
        if not (zone or self._given or is_usual):
            raise InputError(
                f"it gives its times' zone as {said!r}, which may mean several clocks. Give --file-timezone, "
                "such as Europe/Paris for one with summer time or +01:00 for one without."
            )
        self.zone, self.stated = zone or self.zone, True


def holds_zones(column: Column) -> bool:
    if column.name.is_one_of(ZONE_LABELS):
        return bool(column.cells)
    return column.name.words in (["offset"], ["zone"]) and any(
        (_names_zone(cell) and not cell.isalpha()) or cell.upper() == "UTC" for cell in column.cells
    )


def _has_offsets(time: Moment) -> bool:
    cells = time.columns[-1].cells
    offsets = [(time_of_day if time.time else stamp)(cell).offset != NONE for cell in cells]
    return 2 * sum(offsets) > len(offsets) and not are_ranges(time.date.sample)


def _said_above(header: Header) -> list[str]:
    labelled = [value for label, value in header.stated() if label.is_one_of(ZONE_LABELS)]
    cells = (cell for row in header.above for cell in row)
    sentences = (re.search(r"(?i)\btime(?:stamp)?s? (?:are|is|in|shown|given)\b(.*)", cell) for cell in cells)
    return labelled or [found[1].strip() for found in sentences if found and _names_zone(found[1])]


def _names_zone(text: str) -> bool:
    return not _SHORT.isdisjoint(name(text).words) or bool(re.search(rf"{_IANA}|[+-]\d\d:?\d\d|\(\+\d", text))


def _offset(cell: str) -> int:
    return offset_seconds(cell.lower()) if re.fullmatch(rf"{_OFFSET}|UTC|Z", cell) else NONE


def _exactly(said: str) -> tzinfo | None:
    """None where it is open: an abbreviation, or an offset before a list of cities, as Windows writes."""
    said = re.sub(r" ?([+-]) ?(?=\d)", r"\1", re.sub("[\u2212\u2013]", "-", said))
    zones = set(re.findall(_IANA, said)) or set(re.findall(_OFFSET, said))
    short = _SHORT.intersection(name(said).words)
    if len(zones) == 1 and ("/" in min(zones) or (short <= _UTC and not re.search(r"\d\) *\w", said))):
        with suppress(SettingError):
            return zone_of(min(zones))
    plain = (
        not zones
        and short
        and short <= _UTC
        and not re.search(r"(?i)[+-]\d|(?:utc|gmt)[ _]?\d|plus|minus|london|standard", said)
    )
    return zone_of("UTC") if plain else None
