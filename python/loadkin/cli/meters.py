"""`loadkin meters`."""

from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.importing import FilesArgument
from loadkin.cli.options import DryRunOption, StoreOption, flat
from loadkin.settings.reading import ListSettings


def meters(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    replace: Annotated[
        bool, Parameter(help="Take these rows as all that is known of their meters, and drop the rest.")
    ] = False,
    dry_run: DryRunOption = False,
    reading: Annotated[
        ListSettings | None, flat("What the files do not say"), Parameter(consume_multiple=True)
    ] = None,
) -> None:
    """Add to the register of meters: who is on supply, and where.

    The columns are meter_id, and any of valid_from, valid_to (the last day on supply), annual_kwh and
    station. Any other column is an attribute, such as a feeder, for --by.
    """
    from loadkin.api.meters import register_meters

    print(register_meters(files, store, reading, replace=replace, dry_run=dry_run))
