"""Files of temperatures, read with the same parts as files of readings."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import tzinfo

import numpy as np
import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.distinct import Distinct, trimmed
from loadkin.meters.files.cells.habits import Habit
from loadkin.meters.files.cells.numbers import NumberReader, Numbers
from loadkin.meters.files.cells.stamps import Spellings, StampReader
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, Instants, zone_of
from loadkin.meters.files.inputs import Found, Inputs, blamed, contents, listed
from loadkin.meters.files.rows import Array, Rows
from loadkin.meters.files.series.folds import unfold
from loadkin.meters.files.sheets.sheet import Batch, Wanted
from loadkin.meters.files.tables.breaks import Breaks
from loadkin.meters.files.tables.clocks import FileClock, holds_zones
from loadkin.meters.files.tables.header import Column, Header
from loadkin.meters.files.tables.sieve import Sieve
from loadkin.meters.files.tables.walk import look_ahead, parsed
from loadkin.meters.files.tables.when import moments
from loadkin.settings.reading import WeatherSettings

_SCALES = {
    **dict.fromkeys(("celsius", "c", "degc", "centigrade"), "C"),
    **dict.fromkeys(("fahrenheit", "f", "degf"), "F"),
    **dict.fromkeys(("kelvin", "k"), "K"),
}
_TEMPERATURE = frozenset({"temperature", "temp", "temperatur", "temperatuur", "temperatura", "t2m", "tair"})
_OTHER_KINDS = frozenset({"dew", "dewpoint", "apparent", "feels", "wet", "soil", "min", "max"})
_STATIONS = frozenset(
    {"station", "weatherstation", "stations", "stn", "site", "location", "city", "place", "region", "sensor"}
)
_COLDEST, _HOTTEST = -90, 60


def read_temperatures(
    inputs: Inputs, settings: WeatherSettings, timezone: str, account: Account
) -> pl.DataFrame:
    """`timestamp`, `celsius` and `issued_at`, with one row for each time and issue."""
    zone = zone_of(settings.file_timezone or timezone)
    parts: list[Rows] = []
    stations: set[str] = set()
    with ExitStack() as stack:
        for item in listed(inputs, stack, account.note):
            with blamed(item.name):
                for found in contents(item, settings, account.note):
                    if not isinstance(found, Found):
                        raise InputError("it is not a table of temperatures.")
                    parts.append(Rows.join(list(_rows(found, settings, zone, account, stations))))
                    _refuse_several_places(parts[-1], stations, settings.station)
    if settings.station and settings.station not in stations:
        raise InputError(
            f"No row is of the station {settings.station!r}. The files name {sorted(stations)[:8]}."
        )
    rows = Rows.join(parts)
    # Each issue of a forecast is a series of its own, in which the autumn hour comes twice.
    rows = rows.replace(meter=np.unique(rows["updated"], return_inverse=True)[1].astype(np.int32))
    rows = unfold(rows.by_meter(), account)
    sound = (rows["value"] >= _COLDEST) & (rows["value"] <= _HOTTEST)
    rows = account.set_aside(rows, ~sound, f"outside {_COLDEST} to {_HOTTEST} degrees Celsius")
    if not len(rows):
        raise InputError("\n  ".join(["No temperature could be read.", *account.reasons(account.rejections)]))
    instant = pl.Datetime("us", "UTC")
    frame = pl.select(
        timestamp=pl.Series(rows["at"].astype(np.int64) * 10**6).cast(instant),
        celsius=pl.Series(rows["value"]).cast(pl.Float32),
        issued_at=pl.Series(rows["updated"].astype(np.int64)).replace(0, None).cast(instant),
    )
    latest = frame.unique(["timestamp", "issued_at"], keep="last").sort("timestamp", "issued_at")
    account.repeated = len(frame) - frame.n_unique()
    account.corrected = frame.n_unique() - len(latest)
    account.intervals = len(latest)
    account.span = latest["timestamp"][0], latest["timestamp"][-1]
    return latest


def _refuse_several_places(rows: Rows, stations: set[str], chosen: str | None) -> None:
    if len(stations) > 1 and not chosen:
        raise InputError(
            f"there are several stations, such as {sorted(stations)[:4]}, and a store keeps one series of "
            "temperatures. Give --station."
        )
    table = pl.DataFrame({name: rows[name] for name in ("at", "updated", "value")}).filter(rows["fold"] == 0)
    if table.n_unique() - table.n_unique(["at", "updated"]) >= max(len(table) / 3, 3):
        raise InputError(
            "most of its times have several temperatures. If they are of different places, name their column "
            "`station` and give --station. If they are forecasts, add a column `issued_at`."
        )


def _rows(
    found: Found, settings: WeatherSettings, zone: tzinfo, account: Account, stations: set[str]
) -> Iterator[Rows]:
    """Adds to `stations` those that the table names."""
    sheet, header = found.sheet, found.header
    issue = next(
        (c for c in header.columns if c.name.has(names.ISSUED) and (c.holds_dates or not c.cells)), None
    )
    others = Header([column for column in header.columns if column is not issue], header.first_row, [])
    time, _ = moments(others, settings.time_column)
    column = _temperature_column(header, settings)
    station = next((c for c in header.columns if c.name.is_one_of(_STATIONS) and c is not column), None)
    scale = _scale(column, settings)
    clock = FileClock(header, time, zone, given=bool(settings.file_timezone))
    zone, breaks = clock.zone, Breaks(sheet, header, time.date, [column], ids=False)
    stamps, numbers = StampReader(settings, Spellings()), NumberReader(settings.decimal)
    indices = (each.index for each in (*time.columns, column, issue, station, clock.column) if each)
    wanted = Wanted(header.first_row, len(header.columns), dict.fromkeys(indices))

    def times(batch: Batch) -> Instants:
        written = stamps(*(batch.columns[each.index] for each in time.columns))
        return clock.in_utc(written.instants(zone), written, batch)

    def values(batch: Batch) -> Numbers:
        return numbers(batch.columns[column.index])

    def parse(batch: Batch) -> tuple[Instants, Numbers, Array | None]:
        return times(batch), values(batch), stamps.micros(batch.columns[issue.index], zone) if issue else None

    def settle(habit: Habit) -> None:
        look_ahead(sheet, wanted, habit, times if habit is stamps.habit else values)

    account.begin(sheet.name, sheet.word)
    issues = f"; issue times in {issue.label}" if issue else ""
    account.describe(
        sheet.name,
        f"{sheet.form}; times in {time.label} ({clock}); "
        f"temperatures in {column.label} as degrees {scale}{issues}",
    )
    for batch, (instants, read, issued) in parsed(sheet, wanted, parse, settle):
        sieve = Sieve(batch, read, 1, account)
        timeless = (instants.seconds < EARLIEST) | (instants.seconds >= LATEST)
        breaks.check(batch, timeless)
        sieve.drop_blank_rows(timeless, None, time.date.index)
        sieve.reject("with no readable time from 1971 to 2099", timeless, time.date.index)
        if station:
            cells = Distinct.of(batch.columns[station.index])
            places = np.array([trimmed(text) for text in cells.texts], object)
            stations.update(filter(None, places[np.unique(cells.codes[~timeless])]))
            if settings.station:
                sieve.reject("of other stations", cells.spread(places != settings.station), sound=True)
        sieve.reject_skipped(instants.skipped, zone)
        celsius = {"C": sieve.values, "F": (sieve.values - 32) / 1.8, "K": sieve.values - 273.15}[scale]
        at = instants.seconds.astype(np.uint32)
        yield sieve.rows(
            meter=np.zeros(1, np.int32), at=at, value=celsius, fold=instants.fold, updated=issued
        )


def _temperature_column(header: Header, settings: WeatherSettings) -> Column:
    if settings.value_column:
        return header.named(settings.value_column)
    numeric = [c for c in header.columns if c.holds_numbers and c.cells and not c.holds_dates]
    numeric = [c for c in numeric if not (c.name.is_one_of(_STATIONS) or holds_zones(c))]
    named = [c for c in numeric if c.name.has(_TEMPERATURE | _SCALES.keys()) and not c.name.has(_OTHER_KINDS)]
    if len(found := named or numeric) != 1:
        raise InputError(
            f"it is not clear which column holds the temperature. {header.listing} Give --value-column."
        )
    return found[0]


def _scale(column: Column, settings: WeatherSettings) -> str:
    said = next((_SCALES[word] for word in column.name.words if word in _SCALES), None)
    if said and settings.unit and said != settings.unit:
        raise InputError(f"it gives {column.label} in degrees {said}, but --unit says {settings.unit}.")
    if not (scale := said or settings.unit):
        raise InputError(f"the unit of {column.label} is not stated. Give --unit C, F or K.")
    return scale
