"""`loadkin profiles`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.options import StoreOption, flat
from loadkin.settings.profiles import ProfileSettings


def profiles(
    *,
    store: StoreOption,
    out: Annotated[Path, Parameter(help="The folder for the tables and the report. It is made if absent.")],
    settings: Annotated[ProfileSettings | None, flat("Segments")] = None,
) -> None:
    """Segment households by daily shape, validate the segments, and store them as a new version."""
    from loadkin.api.profiles import profiles

    print(profiles(store, settings, out=out))
