"""`loadkin init`, `configure`, `export` and `compact`."""

import logging
from datetime import date
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.options import OutOption, StoreOption
from loadkin.errors import SettingError

log = logging.getLogger(__name__)

TimezoneOption = Annotated[str, Parameter(help="The zone of the meters' local days, such as Europe/London.")]
HolidaysOption = Annotated[
    str | None,
    Parameter(help="The region of public holidays, such as FR or GB-ENG, or none. By default, the zone's."),
]
LocationOption = Annotated[
    str | None,
    Parameter(help="The meters' latitude and longitude, such as 51.5,-0.13.", allow_leading_hyphen=True),
]


def init(
    *,
    store: StoreOption,
    timezone: TimezoneOption,
    interval: Annotated[str, Parameter(help="The step of the stored readings, from 5min to 1h.")] = "30min",
    holidays: HolidaysOption = None,
    location: LocationOption = None,
    aggregates: Annotated[
        bool, Parameter(help="The meters are substations or zones, each a series of its own.", negative=())
    ] = False,
) -> None:
    """Make a store."""
    from loadkin.api.store import init

    made = init(store, timezone, interval, holidays, location=location, aggregates=aggregates)
    log.info("The store at %s is ready.", made.location)


def configure(
    *,
    store: StoreOption,
    holidays: HolidaysOption = None,
    location: LocationOption = None,
    keep_days: Annotated[
        str | None, Parameter(help="Delete the readings of local days more than this many days ago.")
    ] = None,
    out: OutOption = None,
) -> None:
    """Show a store's settings, and change those that are given. The value none clears one."""
    import polars as pl

    from loadkin.api.store import configure
    from loadkin.meters.output import check_target, write_table
    from loadkin.meters.store import Store

    check_target(out)
    opened = Store.open(store)
    settings = configure(opened, holidays=holidays, location=location, keep_days=keep_days)
    latitude, longitude = settings.location or (None, None)
    shown = {
        "timezone": opened.clock.timezone,
        "interval": f"{opened.clock.minutes}min",
        "holidays": settings.holidays,
        "latitude": latitude,
        "longitude": longitude,
        "keep_days": settings.keep_days,
        "aggregates": settings.aggregates,
    }
    write_table(pl.DataFrame([shown]), out)


def export(
    *,
    store: StoreOption,
    out: OutOption = None,
    start: Annotated[date | None, Parameter(name="--from", help="The first local day.")] = None,
    end: Annotated[date | None, Parameter(name="--to", help="The last local day.")] = None,
    meters: Annotated[
        list[str] | None, Parameter(help="Only these meters.", negative=(), consume_multiple=True)
    ] = None,
    weather: Annotated[bool, Parameter(help="The stored weather in place of readings.", negative=())] = False,
) -> None:
    """Write out the stored readings: meter_id, timestamp, kwh. A missing interval has no row."""
    from loadkin.api.export import export_file
    from loadkin.meters.output import write_table

    if weather:
        from loadkin.api.weather import export_weather

        if meters:
            raise SettingError("--meters chooses readings, so it cannot go with --weather.")
        write_table(export_weather(store, start=start, end=end), out)
        return
    export_file(store, out, meters=meters, start=start, end=end)


def compact(*, store: StoreOption) -> None:
    """Delete expired readings and unused files, and merge small ones. The service does this by itself."""
    from loadkin.api.store import compact

    done = compact(store)
    log.info("Merged %d files and deleted %d.", done.merged, done.deleted)
