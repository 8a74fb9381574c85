"""Adding to the register of meters."""

import dataclasses
import json
import re
from collections.abc import Iterator

import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.frames import read_register_files
from loadkin.meters.files.inputs import Inputs
from loadkin.meters.portfolio.amend import Changes, add_rows
from loadkin.meters.portfolio.lookalikes import lookalikes
from loadkin.meters.portfolio.periods import NO_END
from loadkin.meters.portfolio.records import checked_rows
from loadkin.meters.portfolio.register import read_periods
from loadkin.meters.portfolio.rows import ROW
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import ListSettings

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_RECENT_DAYS = 14


def register_meters(
    inputs: Inputs,
    store: Location,
    settings: ListSettings | None = None,
    *,
    replace: bool = False,
    dry_run: bool = False,
) -> Changes:
    """Add `meter_id`, and any of `valid_from`, `valid_to`, `annual_kwh`, `station` and attributes.

    Later files correct earlier ones. With `replace`, these rows are all that is known of their meters.
    `str()` of the result says what changed.
    """
    opened, settings = Store.open(store), given_or_default(settings, ListSettings)
    # Files are read one by one, because an empty valid_to says something that an absent column does not.
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    files = [read_register_files(each, settings) for each in listed]
    rows = pl.concat([pl.DataFrame(schema=ROW), *(checked_rows(file.frame) for file in files)])
    readings = opened.readings.snapshot()
    read = readings.latest(readings.span.stop - _RECENT_DAYS * opened.clock.slots_per_day).meters
    _refuse_lookalikes(rows["meter_id"], read, opened)
    changes = add_rows(opened, rows, replace=replace, dry_run=dry_run)
    notes = list(_attribute_notes(rows))
    if read:
        notes += _unread_notes(rows, read, opened.clock.day_of(readings.span.stop - 1))
    if dry_run:
        notes += [*(file.account.report(dry_run=True) for file in files), "Nothing was stored."]
    return dataclasses.replace(changes, notes=tuple(notes))


def _attribute_notes(rows: pl.DataFrame) -> Iterator[str]:
    """Name the attributes. A misspelt `valid_to` would become one, and leave its meter on supply."""
    examples = {
        name: value for text in rows["attributes"].unique() for name, value in json.loads(text).items()
    }
    if examples:
        yield f"Attributes: {', '.join(sorted(examples))}."
    for name, value in examples.items():
        if _DATE.match(value):
            yield f"{name!r} looks like a date, but only valid_from and valid_to set the days on supply."


def _refuse_lookalikes(listed: pl.Series, read: list[str], store: Store) -> None:
    known = pl.concat([pl.Series("meter_id", read, pl.String), read_periods(store)["meter_id"]])
    new, others = listed.filter(~listed.is_in(known.implode())), known.filter(~known.is_in(listed.implode()))
    if len(new) and len(found := lookalikes(new, others)):
        spelt, meant = found.row(0)
        raise InputError(
            f"The store has no meter {spelt!r}, but it has {meant!r}. IDs that seem to be misspelt in this "
            f"way: {len(found):,}. Their homes would be forecast twice, so nothing was registered. Spell the "
            "IDs as the store does or, if they really are different meters, list both in the file."
        )


def _unread_notes(rows: pl.DataFrame, read: list[str], today: int) -> Iterator[str]:
    """Name the meters with no readings. They may be joiners, or have IDs unlike those in the readings."""
    listed = set(rows.filter(pl.col("stop_day").fill_null(NO_END) > today)["meter_id"])
    if unread := listed.difference(read):
        yield (
            f"Meters with no readings in the store's last {_RECENT_DAYS} days: {len(unread):,}, such as "
            f"{min(unread)!r}. Their load is estimated while they are on supply. "
            f"IDs in the readings look like {read[0]!r}."
        )
