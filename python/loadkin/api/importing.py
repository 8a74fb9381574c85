"""Readings from files and frames."""

from dataclasses import dataclass

from loadkin.meters.reading.account import Account
from loadkin.meters.reading.source import Inputs, Source
from loadkin.meters.runs import Tally
from loadkin.meters.store import Store
from loadkin.settings.reading import ReadSettings


@dataclass(frozen=True)
class Imported:
    account: Account
    tally: Tally

    def __str__(self) -> str:
        return f"{self.account}\n{self.tally}"


def import_readings(
    inputs: Inputs, store: Store | str, settings: ReadSettings | None = None, *, dry_run: bool = False
) -> Imported:
    opened = Store.open(store)
    source = Source(inputs, settings, opened.clock)
    tally = opened.readings.append(source, dry_run=dry_run)
    return Imported(source.account, tally)
