"""`loadkin imports`, `undo`, `forget`, `verify` and `backup`."""

import logging
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.options import OutOption, StoreOption
from loadkin.errors import StoreError

log = logging.getLogger(__name__)


def imports(*, store: StoreOption, out: OutOption = None) -> None:
    """List the imports, oldest first, with how many readings each added and replaced."""
    from loadkin.api.upkeep import imports
    from loadkin.meters.output import write_table

    write_table(imports(store), out)


def undo(
    number: Annotated[str | None, Parameter(name="IMPORT", help="Its number in `loadkin imports`.")] = None,
    /,
    *,
    store: StoreOption,
    start: Annotated[
        str | None,
        Parameter(name="--from", help="The first local day, or a time: in UTC unless it has an offset."),
    ] = None,
    end: Annotated[
        str | None, Parameter(name="--to", help="The last local day, or the time at which the span stops.")
    ] = None,
) -> None:
    """Take back an import, or the live readings stored in a span. What they overwrote comes back."""
    from loadkin.api.upkeep import undo

    undone = undo(store, number, start=start, end=end)
    if undone.readings:
        log.info("Took back %s readings of %s meters.", f"{undone.readings:,}", f"{undone.meters:,}")
    else:
        log.warning(
            "The store holds no readings of that %s.", "import" if number else "span of live messages"
        )


def forget(
    meters: Annotated[list[str], Parameter(help="Their meter IDs.")], /, *, store: StoreOption
) -> None:
    """Erase households from every file of a store, and keep their past readings out. It cannot be undone."""
    from loadkin.api.upkeep import forget

    done = forget(store, meters)
    if done.unknown:
        log.warning(
            "The store had no readings of %s. Check the spelling, unless this repeats an erasure. "
            "Readings from before now are kept out under that spelling all the same.",
            ", ".join(map(repr, done.unknown)),
        )
    log.info(
        "Erased %d of the store's meters. Backups, and Kafka's old records, are not changed.",
        len(done.erased),
    )


def verify(
    *,
    store: StoreOption,
    repair: Annotated[
        bool, Parameter(help="Mend what is damaged, and say what is lost.", negative=())
    ] = False,
) -> None:
    """Read every file and log entry of a store. It fails if any is damaged."""
    from loadkin.api.upkeep import verify

    verified = verify(store, repair=repair)
    for finding in verified.findings:
        log.warning("%s", finding)
    if not verified.sound:
        advice = (
            "Restore it from a backup" if repair else "Put the files back from a backup, or give --repair"
        )
        raise StoreError(f"The store is damaged. {advice}.")
    log.info("The store is sound%s.", " again" if verified.findings else "")


def backup(
    *, store: StoreOption, to: Annotated[str, Parameter(help="A new or empty folder, or an s3:// URL.")]
) -> None:
    """Copy a store, also while it is in use. The copy is a store itself."""
    from loadkin.api.upkeep import backup

    log.info("The backup at %s is complete.", backup(store, to).location)
