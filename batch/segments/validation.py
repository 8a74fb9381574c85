"""Split-day validation: does a part of a home's days fall in the same segment as all of them?"""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from loadkin import _core
from loadkin.arrays import Float32s, Float64s, Int32s, Int64s
from loadkin.batch.segments.frameworks import Framework
from loadkin.batch.segments.homes import Homes
from loadkin.batch.segments.periods import Period
from loadkin.threads import map_ahead

PARTITIONS = (2, 3)

# Values of part profiles that are scored at once: few enough to stay in the cache.
_BATCH_VALUES = 1 << 19


@dataclass(frozen=True)
class Score:
    match: float
    """The share of parts that fell in their home's cluster."""
    chance: float
    """The share that would, were parts dealt to homes at random."""

    @property
    def corrected(self) -> float:
        """Cohen's kappa: 0 at chance and 1 for a perfect match."""
        return (self.match - self.chance) / (1 - self.chance) if self.chance < 1 else 0.0


class Validation:
    """Runs the trials on one block of homes after another. All frameworks see the same splits."""

    def __init__(
        self, frameworks: Sequence[Framework], periods: Sequence[Period], trials: int, seed: int
    ) -> None:
        self._periods, self._seed = periods, seed
        self._partitions = np.repeat(PARTITIONS, trials)
        self._first_parts = trials * np.cumsum([0, *PARTITIONS[:-1]])
        # Reducers are linear, so the nearest centre has the highest `weights @ shape - offsets`.
        self._weights = np.vstack([each.centres @ each.axes.T for each in frameworks], dtype=np.float32)
        self._offsets = np.hstack(
            [(each.centres**2).sum(axis=1) / 2 for each in frameworks], dtype=np.float32
        )
        self._bounds = np.cumsum([0, *(len(each.centres) for each in frameworks)])
        self._tables = [np.zeros((len(PARTITIONS), size, size)) for size in np.diff(self._bounds)]

    def add(self, homes: Homes, labels: Int32s) -> Float32s:
        """Take homes with their labels (homes x frameworks, -1 for none), and give each one's match rates."""
        parts = int(self._partitions.sum())
        size = max(_BATCH_VALUES // (parts * homes.medians.shape[1]), 1)
        batches = (slice(first, first + size) for first in range(0, len(labels), size))
        landed = np.concatenate(list(map_ahead(lambda batch: self._land(homes, batch), batches)))
        rates = np.full(labels.shape, np.nan, np.float32)
        for index, table in enumerate(self._tables):
            rows = np.flatnonzero(labels[:, index] >= 0)
            own, counts = labels[rows, index], landed[rows, :, self._bounds[index] : self._bounds[index + 1]]
            np.add.at(table.transpose(1, 0, 2), own, counts)
            rates[rows, index] = counts[np.arange(len(rows)), :, own].sum(axis=1) / counts.sum(axis=(1, 2))
        return rates

    def scores(self, framework: int) -> list[Score]:
        """One for each of `PARTITIONS`."""
        shares: list[Float64s] = [table / table.sum() for table in self._tables[framework]]
        return [Score(float(table.trace()), float(table.sum(axis=0) @ table.sum(axis=1))) for table in shares]

    def _land(self, homes: Homes, batch: slice) -> Int32s:
        """Homes x `PARTITIONS` x the clusters of all frameworks: how many parts fell there."""
        parts = split_profiles(homes, batch, self._periods, self._partitions, self._seed)
        flat = parts.reshape(-1, parts.shape[2])
        lengths = np.sqrt(np.einsum("ij,ij->i", flat, flat))
        nearness = self._weights @ flat.T
        nearness /= np.where(lengths > 0, lengths, 1)
        nearness -= self._offsets[:, None]
        won = np.vstack([own == own.max(axis=0) for own in np.split(nearness, self._bounds[1:-1])])
        counts = np.add.reduceat(won.reshape(-1, *parts.shape[:2]), self._first_parts, axis=2, dtype=np.int32)
        return counts.transpose(1, 2, 0)


def split_profiles(
    homes: Homes, batch: slice, periods: Sequence[Period], partitions: Int64s, seed: int
) -> Float32s:
    """Homes x parts x (periods x times of day). A home's splits depend on its ID and the seed alone."""
    kwh = homes.panel.kwh[homes.rows[batch]]
    seeds = np.array([crc32(meter.encode()) << 31 for meter in homes.meters[batch]]) ^ seed
    blocks = [
        _core.split_medians(kwh, period.slots - homes.panel.first, seeds ^ (index << 24), partitions)
        for index, period in enumerate(periods)
    ]
    parts = np.concatenate(blocks, axis=2) if len(blocks) > 1 else blocks[0]
    if np.isnan(parts.max()):
        # A part that has no reading at some time of day borrows the home's median there.
        np.copyto(parts, homes.medians[batch, None], where=np.isnan(parts))
    return parts
