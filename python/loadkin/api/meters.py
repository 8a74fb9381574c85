"""Adding to the register of meters."""

from loadkin.meters.files.frames import read_register_files
from loadkin.meters.files.inputs import Inputs
from loadkin.meters.portfolio.amend import Changes, add_entries
from loadkin.meters.portfolio.records import entries_of
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import ListSettings


def meters(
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
    files = [
        read_register_files(each, settings)
        for each in (inputs if isinstance(inputs, list | tuple) else [inputs])
    ]
    entries = [entry for file in files for entry in entries_of(file.frame)]
    return add_entries(opened, entries, replace=replace, dry_run=dry_run)
