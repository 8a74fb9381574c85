"""What the rest of a file has to bear out, of a layout that was proposed from its first rows.

Each check passes on the batches that the engine has parsed, and raises a question if they cast doubt.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from itertools import chain

import numpy as np
import polars as pl

from loadkin.arrays import Int64s
from loadkin.errors import InputError
from loadkin.meters.clock import offset_at
from loadkin.meters.files.cells.dates import NONE, Stamp, stamp, stamp_as
from loadkin.meters.files.cells.distinct import as_text, taken, trimmed
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, localise, zone_of
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.engine.table import Parsed, TableReader
from loadkin.meters.files.engine.timing import Timer, day_edges, integers
from loadkin.meters.files.inference.readings import MOST_CHANNELS, WHICH, WHOSE, are_stored
from loadkin.meters.files.inference.sample import Sample, kind_of
from loadkin.meters.files.inference.vocabulary import KNOWN, name
from loadkin.meters.files.rows import Array
from loadkin.meters.files.sheets.sheet import Batch

_HOUR, _DAY, _STEPS = 3600, 86400, (300, 600, 900, 1200, 1800, 3600)
Batches = Iterator[Parsed]


def borne_out(batches: Batches, reader: TableReader, draft: Draft) -> Batches:
    """The batches must have the columns of `suspects`."""
    if not (reader.timer.date.column.format or reader.layout.time.day_one):
        _refuse_other_format(draft)
    for check in _one_table, _meters, _left_out, _times:
        batches = check(batches, reader, draft)
    return batches


def suspects(draft: Draft) -> list[Sample]:
    """Columns that were left out only because their names are not known: measures, and IDs beside serials."""
    options, meters = draft.options, [] if draft.options.meter_column else draft.having("meter")
    serials = any(one.name.is_one_of("device") and one.name.whole != "meterid" for one in meters)
    chosen = options.value_column or options.signs or any(c.at or c.period for c in draft.columns.values())
    free = [one for one in draft.free() if one.name.text and draft.layout.kind == "readings"]
    unknown = {c for c in free if c.holds == "number" and not c.name.has("time summary aside comparison")}
    unknown = {one for one in unknown if not (one.name.flow or one.name.is_only_value)}
    return [one for one in free if (serials if one.holds_codes else one in unknown and not chosen)]


def _refuse_other_format(draft: Draft) -> None:
    cells = sorted({cell.strip() for one in draft.having("time") for cell in one.rows} - {""})
    if len(cells) > 2 and all(re.fullmatch(r"(?!19|20\d\d[01]\d[0-3])\d{10}", cell) for cell in cells):
        for form in "%y%m%d%H%M", "%d%m%Y%H", "%m%d%Y%H", "%d%m%y%H%M":
            if all(EARLIEST <= _DAY * stamp_as(form, cell).day_first < LATEST for cell in cells):
                raise InputError(f"{cells[0]} may be no Unix time. Give --time-format unix or {form}.")
    short = len({cell[:8] for cell in cells}) == 1 and re.match(r"(\d\d)-\d\d-(\d\d)\b", cells[0])
    if short and not draft.layout.time.order and short[2] < short[1] <= f"{date.today():%y}":
        raise InputError(f"{cells[0]!r} may have the year first. Give --day-first or --time-format.")


def _one_table(batches: Batches, reader: TableReader, draft: Draft) -> Batches:
    """Files that were joined with their headers are one table, if those all say the same."""
    found: tuple[int, str] | None = None
    for parsed in batches:
        lines = parsed.batch.lines
        if parsed.timeless is not None and reader.head.first_row:
            timeless = np.asarray(parsed.timeless.reshape(len(lines), -1).all(axis=1))
            found, lines = found or _heading(parsed.batch, np.flatnonzero(timeless), reader), lines[~timeless]
        # With no readings below it, it is only a footer.
        if found and (lines > found[0]).any():
            raise InputError(
                f"{reader.head.sheet.word} {found[0]} ({found[1][:60]!r}) begins another table. "
                "Save each table as a file of its own, and import them together."
            )
        for key in parsed.batch.new_columns:
            if name(key).is_value or name(key).has("flag unit_column channel scale"):
                raise InputError(f"the key {key!r} begins far down the file. Put it in the first line too.")
        yield parsed


def _heading(batch: Batch, rows: Int64s, reader: TableReader) -> tuple[int, str] | None:
    """Of `rows` without a time, the first header, row of units or title that is not the table's own."""
    head, time = reader.head, reader.timer.date.index
    has_ids = any(one.index >= 0 for one in reader.fields.every("meter"))
    texts = pl.DataFrame({str(at): as_text(taken(batch.columns[at], rows)) for at in sorted(batch.columns)})
    for row in texts.select(pl.struct(pl.all()).arg_unique()).to_series()[: 1 + 20_000 // texts.width]:
        cells = {int(at): trimmed(cell or "") for at, cell in texts.row(row, named=True).items()}
        line, text = int(batch.lines[rows[row]]), " ".join(filter(None, cells.values()))[:200]
        values = [name(cells[one.index]) for one in reader.values.fields[:8]]
        dated = cells[time] and values[0].text.lower() not in BLANKS and name(text).has("time")
        heads = (dated or any(one.unit for one in values)) and "number" not in map(kind_of, cells.values())
        heads = heads or cells[time].casefold() in map(str.casefold, head.parts[time])
        # Such as `Meter: B`, `Meter B` or `Unit,Wh`.
        labels = [name(text[: gap.start()]) for gap in re.finditer(r"[\s:=#]+(?=\S)", text)][:3]
        titles = any(one.is_one_of("unit_column channel quantity zone") for one in labels)
        titles = titles or (not has_ids and any(one.meter_rank is not None for one in labels))
        # Titles that are wider than the table cannot be read, and may name another meter.
        unread = not has_ids and ((batch.malformed < line) & (batch.malformed >= line - head.skip)).any()
        repeats = (_is_same(cells, own) for own in head.sheet.head[: head.first_row])
        if (heads and unread) or ((heads or titles) and not any(repeats)):
            return line, text
    return None


def _is_same(cells: dict[int, str], row: list[str]) -> bool:
    """An ID in a repeated header may have been parsed as a value, and rounded."""
    pairs = ((cell.casefold(), trimmed("".join(row[at : at + 1])).casefold()) for at, cell in cells.items())
    number = re.compile(r"\d{1,20}(\.\d+e\+?1?\d)?").fullmatch
    return all(a == b or (number(a) and number(b) and np.float32(a) == np.float32(b)) for a, b in pairs)


def _meters(batches: Batches, reader: TableReader, draft: Draft) -> Batches:
    """Columns that were taken for meters by their names may show by their values that they are channels."""
    ids = [str(one.column.meter) for one in reader.values.fields]
    doubted = "meters" in draft.assumed and 1 < len(ids) == len({*ids}) <= MOST_CHANNELS
    for parsed in batches:
        if doubted and len(parsed.batch.lines) >= 12:
            values, doubted = parsed.numbers.values.reshape(len(ids), -1)[:, :3000].astype(float), False
            if (sign := _sign_of_channels(values, ids)) and not are_stored(ids, draft):
                raise draft.question(f"the columns may be one meter's channels, as {sign}.", WHOSE)
        yield parsed


@np.errstate(all="ignore")
def _sign_of_channels(values: Array, ids: list[str]) -> str | None:
    """A meter may be idle or steady too, so that counts only where the names are short codes."""
    # Export is zero every night, and so in both halves. A meter that fails is so once.
    zeros = np.min([half.mean(axis=1) for half in np.array_split(values == 0, 2, axis=1)], axis=0)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    whole, parts = values[top := values.sum(axis=1).argmax()], np.delete(values, top, axis=0)
    steps = np.diff([whole, parts.sum(axis=0), *parts])
    # Columns that only copy one shape are alike with each other as much as with their sum.
    with_sum, *with_each = np.nan_to_num(np.corrcoef(steps)[0, 1:])
    covers = (whole >= 0.95 * parts.sum(axis=0)).mean() > 0.98 and with_sum > max(with_each) + 0.02
    if covers and np.std(steps[0] - steps[1]) < 0.4 * np.std(steps[0]):
        return f"{ids[top]!r} moves with the sum of the others"
    if 2 * sum(name(one).is_place for one in ids) >= len(ids):
        return None
    for meter, row in zip(ids, values, strict=True):
        if np.ptp(row) and any(np.mean(abs(row / n - 1) < 0.06) > 0.95 for n in (50, 60, 120, 235, 400)):
            return f"{meter!r} is like a voltage or a frequency"
    idle = (zeros >= 0.2) & [len(np.unique(row)) > 5 for row in values]
    return f"{ids[idle.argmax()]!r} is often zero, as export is" if idle.mean() >= 0.25 else None


def _left_out(batches: Batches, reader: TableReader, draft: Draft) -> Batches:
    """A measure that moves may be export. An ID under which serial numbers take turns is the supply point."""
    columns, spans = suspects(draft), []
    # One meter measures all its channels to the same number of places.
    alike = {one for one in columns if one.decimals >= draft.having("value")[0].decimals}
    for parsed in batches:
        batch, at = parsed.batch, parsed.timing.instants.seconds
        meter = meters if columns and (meters := reader.meters(batch)).ndim == 1 else 0
        for one in columns:
            rows = pl.DataFrame({"cell": as_text(batch.columns[one.index]), "meter": meter, "key": one.key})
            rows = rows.with_columns(at=at.reshape(len(at), -1)[:, 0])
            rows = rows.filter(pl.col("at") > EARLIEST, pl.col("cell") != "")
            if one.holds_codes:
                spans.append(rows.group_by("key", "cell", "meter").agg(first=pl.min("at"), last=pl.max("at")))
            elif _moves_like(rows, parsed.numbers.values[:10_000], by_size=one in alike):
                raise InputError(f"{one.key!r} may be export, or load too. {WHICH} Or give --ignore-columns.")
        yield parsed
    if spans:
        whole = pl.concat(spans).group_by("key", "cell", "meter").agg(pl.min("first"), pl.max("last"))
        follows = (pl.col("first").shift(-1) > pl.col("last")).all() & (pl.len() > 1)
        for key, rival in whole.sort("first").filter(follows.over("key", "cell"))[:1, :2].rows():
            raise InputError(
                f"{rival!r} has one meter after another, as a supply point has. Give --meter-column "
                f"{key!r} to keep its readings together, or else name the column of serial numbers."
            )


def _moves_like(rows: pl.DataFrame, load: Array, *, by_size: bool) -> bool:
    """Export has one sign, rises and falls, and is often zero or else of the size of the load."""
    number = pl.col("cell").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    rows = rows.filter(pl.col("meter").is_in(rows["meter"][:50].implode())).with_columns(number).drop_nans()
    cells, steps = rows["cell"].drop_nulls(), rows.select(pl.col("cell").diff().over("meter"))["cell"]
    moves = (steps > 0).any() and (steps < 0).any() and ((steps % 1 != 0) | (steps >= 100)).any()
    if not moves or ((cells > 0).any() and (cells < 0).any()):
        return False
    size = np.abs(cells.to_numpy()).mean() / (np.nan_to_num(np.abs(load)).mean() + 1e-9)
    return bool(10 * (cells == 0).sum() >= len(cells) or (by_size and 0.05 < size < 10))


def _times(batches: Batches, reader: TableReader, draft: Draft) -> Batches:
    """Where the file does not say, its times were assumed to be starts, and on the store's clock."""
    first, last, timer, hourly = LATEST, 0, reader.timer, np.zeros(LATEST // _HOUR + 1, int)
    for parsed in batches:
        first, last = min(first, parsed.first), max(last, parsed.last)
        # A day a row has the same columns on any clock.
        if timer.assumed_zone and not timer.by_day and parsed.first <= parsed.last:
            at, low = parsed.timing.instants.seconds, parsed.first // _HOUR - 1
            at = at.ravel() if parsed.timeless is None else at[~parsed.timeless]
            is_end = timer.at_end and parsed.timing.seconds is None
            counts = np.bincount((at - (low * _HOUR + is_end)) // _HOUR)
            hourly[low : low + len(counts)] += counts
        yield parsed
    zone = zone_of(reader.layout.time.zone or draft.state.timezone)
    if first < last and "starts" in draft.assumed and (sign := _ends_shown(first, last, timer, zone, draft)):
        raise InputError(f"its times {sign}, as ends do. Give --stamps end or --stamps start.")
    if timer.assumed_zone and (night := _odd_night(hourly, first, last, zone)):
        raise InputError(
            f"its hours on {night}, when clocks change, are not those of {zone}. Give --file-timezone: "
            "a zone with summer time, UTC, or an offset such as +01:00."
        )


def _ends_shown(first: int, last: int, timer: Timer, zone: tzinfo, draft: Draft) -> str | None:
    if timer.midnight.closes_day or timer.stamps.last_2400 - offset_at(zone, first) > first:
        return "close a date with 24:00 or 00:00"
    own = {stamp(cell).offset for one in draft.having("time") for cell in one.cells[:1]}
    clocks = [timezone(timedelta(seconds=one)) for one in own - {NONE, offset_at(zone, first)}]
    for clock in *clocks, zone, zone_of(draft.state.timezone):
        opens, closes = ((at + offset_at(clock, at)) % _DAY for at in (first, last))
        if (opens in _STEPS and closes == 0) or (opens == 0 and _DAY - closes in _STEPS):
            return f"run from {opens // _HOUR:02}:{opens // 60 % 60:02} to midnight" if opens else None
    return None


def _odd_night(hourly: Int64s, first: int, last: int, zone: tzinfo) -> date | None:
    """A Sunday on which clocks change, and whose `hourly` counts of rows are an hour short or over."""
    hours = np.arange(first // _HOUR, last // _HOUR)
    # Many empty hours show nothing. A spring on the store's clock is judged by the hour that it skips.
    if (hourly[hours] == 0).sum() > 2 + len(hours) // 2000 or np.any(localise(_HOUR * hours, zone).skipped):
        return None
    for sunday in range(first - (first + 4 * _DAY) % (7 * _DAY), last + _DAY, 7 * _DAY):
        night = hourly[(midnight := sunday - offset_at(zone, sunday - _DAY)) // _HOUR :][:7]
        if night[0] and first <= midnight + _HOUR and midnight + 7 * _HOUR <= last and (usual := night[-1]):
            # The rows of the autumn hour count before its gap. After it, they are those of a later clock.
            late = ((night[:-1] == 0) & (night[1:] > 1.4 * usual)).any()
            clocks = chain([zone], map(zone_of, KNOWN["clocks"]))
            changes = (offset_at(one, sunday - _DAY) != offset_at(one, sunday + _DAY) for one in clocks)
            if (late or 0.8 < abs(night.sum() / usual - 7) < 1.2) and any(changes):
                return datetime.fromtimestamp(sunday, UTC).date()
    return None


def hours_are(reader: TableReader) -> str:
    """Numbered hours are counted if a long day has 25, or a short one goes through the hour that it skips."""
    seen, lowest = set[tuple[int, int]](), 0 if reader.layout.time.stamps == "start" else 1
    for batch in reader.batches():
        midnight = reader.timer.dates(batch).seconds
        first, stop = day_edges(midnight, reader.labeller.clocks(batch, midnight > EARLIEST))
        hours, odd = integers(reader.fields.every("hour")[0], batch) - lowest, stop - first != _DAY
        seen.update(zip(((stop - first)[odd] // _HOUR).tolist(), hours[odd].tolist(), strict=True))
    short = {hour for length, hour in seen if length == 23 and hour >= 0}
    return "counted" if (25, 24) in seen or (short and short == set(range(min(len(short), 23)))) else "clock"


def refuse_row_of_totals(register: pl.DataFrame) -> None:
    """A spreadsheet's last row would be a meter on supply, which uses as much as all the others."""
    for last in register[1:].tail(1).iter_rows(named=True):
        meter = name(last.pop("meter_id"))
        closes = meter.is_one_of("footer") or meter.has("clerical") or not re.search(r"\w", meter.text)
        if closes and not any(isinstance(cell, str) for cell in last.values()):
            raise InputError(f"its last row, {meter.text!r}, seems to be a sum or a footer. Remove it.")


def is_daily(draft: Draft) -> bool:
    """Whether the first rows have one time a day. That matters more than any question about the table."""
    finer = draft.having("hour", "period") or any(one.at or one.period for one in draft.columns.values())
    stamps = {stamp(cell) for one in draft.having("time") for cell in one.rows} - {Stamp()}
    clocks = {cell for one in draft.having("time_of_day") for cell in one.cells}
    seconds = set() if clocks else {one.seconds for one in stamps}
    once = len(clocks or seconds) == 1 and (len(stamps) > 2 or NONE in seconds)
    return once and not (finer or draft.layout.time.interval)
