"""Adding to the register of meters."""

import dataclasses
import re
from collections.abc import Iterator

from loadkin.meters.files.frames import read_register_files
from loadkin.meters.files.inputs import Inputs
from loadkin.meters.portfolio.amend import Changes, add_entries
from loadkin.meters.portfolio.periods import OWN_COLUMNS, Entry
from loadkin.meters.portfolio.records import entries_of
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
    entries = [entry for file in files for entry in entries_of(file.frame)]
    changes = add_entries(opened, entries, replace=replace, dry_run=dry_run)
    notes = [*_attribute_notes(entries), *_matching_notes(entries, opened)]
    if dry_run:
        notes += [*(file.account.report(dry_run=True) for file in files), "Nothing was stored."]
    return dataclasses.replace(changes, notes=tuple(notes))


def _attribute_notes(entries: list[Entry]) -> Iterator[str]:
    """A misspelt `valid_to` would be an attribute, and leave the meter on supply."""
    examples = {name: value for entry in entries for name, value in entry.values.items()}
    if attributes := [name for name in examples if name not in OWN_COLUMNS]:
        yield f"Attributes: {', '.join(attributes)}."
    for name in attributes:
        if _DATE.match(str(examples[name])):
            yield f"{name!r} looks like a date, but only valid_from and valid_to set the days on supply."


def _matching_notes(entries: list[Entry], store: Store) -> Iterator[str]:
    """IDs that are spelt in another way than the readings' would count their homes twice."""
    readings = store.readings.snapshot()
    since = readings.span.stop - _RECENT_DAYS * store.clock.slots_per_day
    if not (read := readings.latest(since).meters):
        return
    today = store.clock.day_of(readings.span.stop - 1)
    listed = {entry.meter for entry in entries if entry.stop is None or entry.stop > today}
    if unread := listed.difference(read):
        yield (
            f"Meters with no readings in the store's last {_RECENT_DAYS} days: {len(unread):,}, such as "
            f"{min(unread)!r}. Their load is estimated while they are on supply. "
            f"IDs in the readings look like {read[0]!r}."
        )
