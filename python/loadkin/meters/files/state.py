"""What the files of one import share."""

import math
from dataclasses import dataclass, field

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.distinct import Meters
from loadkin.meters.files.cells.stamps import Spellings
from loadkin.meters.files.layouts.model import Kind, Layout
from loadkin.meters.files.overwrites import Guess
from loadkin.meters.files.series.channels import Channels


@dataclass(frozen=True)
class ImportState:
    kind: Kind
    layout: Layout
    """As it was given, with the options laid over it."""
    timezone: str
    step: int
    """The store's clock, and its interval in seconds."""
    meters: Meters
    """Or stations."""
    account: Account = field(default_factory=Account)
    channels: Channels = field(default_factory=Channels)
    """Or weather variables, or inputs."""
    spellings: Spellings = field(default_factory=Spellings)
    register_units: set[float] = field(default_factory=set)
    """How many of each unit met in registers make a kWh."""
    daily_lines: list[int] = field(default_factory=list)
    """The first line and the one past the last, of each table that has one time a day."""
    guesses: dict[Guess, set[str]] = field(default_factory=dict)
    """The meters whose readings rest on each guess, and so may not replace stored ones."""

    @property
    def wraps_at(self) -> float:
        """In kWh, or NaN."""
        limit = self.layout.values.wraps_at
        if limit and len(self.register_units) > 1:
            raise InputError("--wraps-at is in the files' unit, but they have several. Import them apart.")
        return (limit or math.nan) / next(iter(self.register_units), 1)
