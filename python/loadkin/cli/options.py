"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

StoreOption = Annotated[str, Parameter(help="The store's folder, or its s3:// URL.")]
OutOption = Annotated[
    Path | None, Parameter(help="A .csv or .parquet file to write. Without it, CSV goes to standard output.")
]
DryRunOption = Annotated[bool, Parameter(help="Show how the files would be read, and store nothing.")]


def flat(group: str) -> Parameter:
    """Marks a settings group whose fields become options of their own, under one heading in the help."""
    return Parameter(name="*", group=group, negative_iterable=())
