"""One weather variable at all the stations that have it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float32s, Int64s
from loadkin.batch.forecasting.inputs.outlook import Outlook


@dataclass(frozen=True)
class Stations:
    names: Sequence[str]
    outlook: Outlook
    """A row for each station."""
    given: Float32s | None
    """Series x stations: the register's weights, which sum to 1, or to 0 where it names none of these."""

    @classmethod
    def of(cls, names: Sequence[str], outlook: Outlook, given: Sequence[Mapping[str, float]]) -> "Stations":
        if not any(given):
            return cls(names, outlook, None)
        places = {name: place for place, name in enumerate(names)}
        weights = np.zeros((len(given), len(names)), np.float32)
        for row, own in zip(weights, given, strict=True):
            for name in own.keys() & places.keys():
                row[places[name]] = own[name]
        sums = weights.sum(axis=1, keepdims=True)
        weights /= np.where(sums > 0, sums, 1)
        return cls(names, outlook, weights)

    def take(self, series: Int64s | slice, days: slice) -> "Stations":
        given = None if self.given is None else self.given[series]
        return Stations(self.names, self.outlook.take(slice(None), days), given)
