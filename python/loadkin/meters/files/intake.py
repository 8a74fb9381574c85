"""What the files of one import share."""

import math
from dataclasses import dataclass, field
from datetime import tzinfo

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.distinct import Meters
from loadkin.meters.files.cells.stamps import Spellings
from loadkin.meters.files.layouts import Layout
from loadkin.meters.files.series.channels import Channels
from loadkin.settings.reading import ReadSettings


@dataclass(frozen=True)
class Intake:
    layout: Layout
    zone: tzinfo
    """The clock of times that have no offset."""
    step: int
    """The store's interval in seconds."""
    account: Account = field(default_factory=Account)
    meters: Meters = field(default_factory=Meters)
    channels: Channels = field(default_factory=Channels)
    spellings: Spellings = field(default_factory=Spellings)
    register_units: set[float] = field(default_factory=set)
    """How many of each unit met in registers make a kWh."""
    daily_lines: list[int] = field(default_factory=list)
    """The first line and the one past the last, of each table that has one time a day."""

    @property
    def wraps_at(self) -> float:
        """In kWh, or NaN."""
        if self.settings.wraps_at and len(self.register_units) > 1:
            raise InputError("--wraps-at is in the files' unit, but they have several. Import them apart.")
        return (self.settings.wraps_at or math.nan) / next(iter(self.register_units), 1)

    @property
    def settings(self) -> ReadSettings:
        return self.layout.settings
