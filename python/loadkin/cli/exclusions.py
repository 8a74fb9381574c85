"""`loadkin exclude` and `include`."""

from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.options import StoreOption

FromOption = Annotated[
    str,
    Parameter(
        name="--from", help="The first local day, or a time such as 2024-03-01T14:00Z (UTC by default)."
    ),
]
ToOption = Annotated[
    str, Parameter(name="--to", help="The last local day, or the time at which the period ends.")
]
MetersOption = Annotated[
    list[str] | None, Parameter(help="Only these meters.", negative=(), consume_multiple=True)
]


def exclude(*, store: StoreOption, start: FromOption, end: ToOption, meters: MetersOption = None) -> None:
    """Keep a period, such as a known outage or event, out of what is learnt and scored."""
    from loadkin.api.exclusions import exclude

    exclude(store, start, end, meters)


def include(*, store: StoreOption, start: FromOption, end: ToOption, meters: MetersOption = None) -> None:
    """Take a period's readings as they were sent, whatever screening or an earlier exclusion says."""
    from loadkin.api.exclusions import include

    include(store, start, end, meters)
