"""`loadkin init`, `export` and `compact`."""

import logging
from datetime import date
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.lean import lean
from loadkin.cli.options import OutOption, StoreOption

log = logging.getLogger(__name__)

TimezoneOption = Annotated[str, Parameter(help="The zone of the meters' local days, such as Europe/London.")]
HolidaysOption = Annotated[str | None, Parameter(help="The region of public holidays, such as FR or GB-ENG.")]


def init(
    *,
    store: StoreOption,
    timezone: TimezoneOption,
    interval: Annotated[str, Parameter(help="The step of the stored readings, from 5min to 1h.")] = "30min",
    holidays: HolidaysOption = None,
) -> None:
    """Make a store."""
    from loadkin.api.store import init

    log.info("The store at %s is ready.", init(store, timezone, interval, holidays).location)


def export(
    *,
    store: StoreOption,
    out: OutOption = None,
    start: Annotated[date | None, Parameter(name="--from", help="The first local day.")] = None,
    end: Annotated[date | None, Parameter(name="--to", help="The last local day.")] = None,
    meters: Annotated[
        list[str] | None, Parameter(help="Only these meters.", negative=(), consume_multiple=True)
    ] = None,
) -> None:
    """Write out the stored readings: meter_id, timestamp, kwh. A missing interval has no row."""
    from loadkin.api.store import export_parts
    from loadkin.meters.output import write_table

    with lean():
        write_table(export_parts(store, meters=meters, start=start, end=end), out)


def compact(*, store: StoreOption) -> None:
    """Merge small files, and delete those replaced over a day ago. The service does this by itself."""
    from loadkin.api.store import compact

    done = compact(store)
    log.info("Merged %d files and deleted %d.", done.merged, done.deleted)
