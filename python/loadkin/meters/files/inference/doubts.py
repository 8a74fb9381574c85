"""What the rest of a file has to bear out, of a layout that was proposed from its first rows."""

import re
from datetime import date, timedelta, timezone

import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import NONE, Stamp, stamp, stamp_as
from loadkin.meters.files.cells.distinct import as_text
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, offset_at, zone_of
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.engine.table import Parsed, TableReader
from loadkin.meters.files.engine.timing import day_edges, integers
from loadkin.meters.files.inference.readings import WHICH
from loadkin.meters.files.inference.vocabulary import name

_DAY, _STEPS = 86400, (300, 600, 900, 1200, 1800, 3600)
_RIVALS = "%y%m%d%H%M", "%d%m%Y%H", "%m%d%Y%H", "%d%m%y%H%M"
"""Forms whose ten digits would also pass as Unix time."""


class Doubts:
    """Show it each batch, and then call `conclude`."""

    def __init__(self, reader: TableReader, draft: Draft, store_zone: str) -> None:
        self._reader, self._store_zone, self._assumed = reader, store_zone, draft.assumed_starts
        self._first, self._last, self._spans = LATEST, 0, list[pl.DataFrame]()
        self._cells = sorted({cell.strip() for one in draft.having("time") for cell in one.rows} - {""})
        options = draft.options
        meters = [] if options.meter_column else draft.having("meter")
        by_serial = any(one.name.is_one_of("device") and one.name.whole != "meterid" for one in meters)
        self.supply_points = [one for one in draft.free() if by_serial and one.holds_codes]
        """Columns of IDs that may be the supply point, where the meters are named by their serial numbers."""
        chosen = draft.layout.kind != "readings" or options.value_column or options.signs
        self.exports = [one for one in draft.free() if one.is_unknown_measure and not chosen]
        """Columns that were left out only because their names are not known."""
        if not (reader.timer.date.column.format or reader.layout.time.day_one):
            self._refuse_other_format()

    def watch(self, parsed: Parsed) -> None:
        self._first, self._last = min(self._first, parsed.first), max(self._last, parsed.last)
        batch, at = parsed.batch, parsed.timing.instants.seconds
        for key in batch.new_columns:
            if name(key).is_value or name(key).has("flag unit_column channel scale"):
                raise InputError(f"the key {key!r} begins far down the file. Put it in the first line too.")
        for one in self.exports:
            if _is_like_export(pl.Series(as_text(batch.columns[one.index]))):
                raise InputError(f"{one.key!r} may be export, or load too. {WHICH}")
        for one in self.supply_points:
            rows = pl.DataFrame(
                {"id": as_text(batch.columns[one.index]), "at": at.reshape(len(at), -1)[:, 0]}
            )
            rows = rows.with_columns(column=pl.lit(one.key), meter=self._reader.meters(batch))
            spans = rows.filter(pl.col("at") > EARLIEST, pl.col("id") != "").group_by("column", "id", "meter")
            self._spans.append(spans.agg(first=pl.min("at"), last=pl.max("at")))

    def conclude(self) -> None:
        if self._assumed and self._first < self._last and (sign := self._sign_of_ends()):
            raise InputError(
                f"its times {sign}, as the ends of intervals do. Give --stamps end or --stamps start."
            )
        if self._spans:
            spans = (
                pl.concat(self._spans).group_by("column", "id", "meter").agg(pl.min("first"), pl.max("last"))
            )
            follows = (pl.col("first").shift(-1) > pl.col("last")).all() & (pl.len() > 1)
            for column, rival in spans.sort("first").filter(follows.over("column", "id"))[:1, :2].rows():
                raise InputError(
                    f"{rival!r} has one meter after another, as a supply point has. Give --meter-column "
                    f"{column!r} to keep its readings together, or else name the column of serial numbers."
                )

    def _refuse_other_format(self) -> None:
        cells = self._cells
        if len(cells) > 2 and all(re.fullmatch(r"(?!19|20\d\d[01]\d[0-3])\d{10}", cell) for cell in cells):
            for form in _RIVALS:
                if all(EARLIEST <= _DAY * stamp_as(form, cell).day_first < LATEST for cell in cells):
                    raise InputError(f"{cells[0]} may be no Unix time. Give --time-format unix or {form}.")
        short = len({cell[:8] for cell in cells}) == 1 and re.match(r"(\d\d)-\d\d-(\d\d)\b", cells[0])
        if short and not self._reader.layout.time.order and short[2] < short[1] <= f"{date.today():%y}":
            raise InputError(f"{cells[0]!r} may have the year first. Give --day-first or --time-format.")

    def _sign_of_ends(self) -> str | None:
        timer, zone = self._reader.timer, zone_of(self._reader.layout.time.zone or self._store_zone)
        if timer.midnight.closes_day or timer.stamps.last_2400 - offset_at(zone, self._first) > self._first:
            return "close a date with 24:00 or 00:00"
        offsets = {stamp(cell).offset for cell in self._cells[:1]} - {NONE, offset_at(zone, self._first)}
        for clock in [
            *(timezone(timedelta(seconds=one)) for one in offsets),
            zone,
            zone_of(self._store_zone),
        ]:
            first, last = ((at + offset_at(clock, at)) % _DAY for at in (self._first, self._last))
            if (first in _STEPS and last == 0) or (first == 0 and _DAY - last in _STEPS):
                return f"run from {first // 3600:02}:{first // 60 % 60:02} to midnight" if first else None
        return None


def _is_like_export(cells: pl.Series) -> bool:
    """It is often zero, and otherwise a measure: with decimals, or as large as watt-hours are."""
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    measures = numbers.filter((numbers % 1 != 0) | (numbers.abs() >= 100))
    return 10 * (numbers == 0).sum() >= len(numbers) and measures.n_unique() > 1


def hours_are(reader: TableReader) -> str:
    """Numbered hours are counted if a long day has 25, or a short one goes through the hour that it skips."""
    seen, lowest = set[tuple[int, int]](), 0 if reader.layout.time.stamps == "start" else 1
    for batch in reader.batches():
        midnight = reader.timer.dates(batch).seconds
        first, stop = day_edges(midnight, reader.labeller.clocks(batch, midnight > EARLIEST))
        hours, odd = integers(reader.fields.every("hour")[0], batch) - lowest, stop - first != _DAY
        seen.update(zip(((stop - first)[odd] // 3600).tolist(), hours[odd].tolist(), strict=True))
    short = {hour for length, hour in seen if length == 23 and hour >= 0}
    return "counted" if (25, 24) in seen or (short and short == set(range(min(len(short), 23)))) else "clock"


def refuse_row_of_totals(register: pl.DataFrame) -> None:
    """A spreadsheet's last row would be a meter on supply, which uses as much as all the others."""
    for last in register[1:].tail(1).iter_rows(named=True):
        meter = last.pop("meter_id")
        closes = name(meter).is_one_of("footer") or name(meter).has("clerical") or not re.search(r"\w", meter)
        if closes and not any(isinstance(cell, str) for cell in last.values()):
            raise InputError(
                f"its last row, {meter!r}, seems to be a sum or a footer, and no meter. Remove it."
            )


def is_daily(draft: Draft) -> bool:
    """Whether the first rows have one time a day. That matters more than any question about the table."""
    finer = draft.having("hour", "period") or any(one.at or one.period for one in draft.columns.values())
    stamps = {stamp(cell) for one in draft.having("time") for cell in one.rows} - {Stamp()}
    times: set[object] = {cell for one in draft.having("time_of_day") for cell in one.cells}
    times = times or {s.seconds for s in stamps}
    return (
        len(times) == 1 and (len(stamps) > 2 or NONE in times) and not (finer or draft.layout.time.interval)
    )
