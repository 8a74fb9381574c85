"""`loadkin import`."""

from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.options import DryRunOption, StoreOption, flat
from loadkin.settings.reading import ReadSettings

FilesArgument = Annotated[list[str], Parameter(help="Files, folders or glob patterns.", negative=())]
ReadOptions = Annotated[
    ReadSettings | None, flat("What the files do not say"), Parameter(consume_multiple=True)
]


def import_(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    dry_run: DryRunOption = False,
    overwrite: Annotated[
        bool,
        Parameter(help="Replace stored readings even with files that seem to hold only part of the load."),
    ] = False,
    reading: ReadOptions = None,
) -> None:
    """Add readings from files and account for every row. The files are stored whole or not at all."""
    from loadkin.api.importing import import_readings

    print(import_readings(files, store, reading, dry_run=dry_run, overwrite=overwrite))
