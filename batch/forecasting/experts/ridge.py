"""Ridge regression on days, which also says how it would have done on days that it had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Bools, Float32s, Float64s

_BLOCK_DAYS = 7
_ALL = slice(None)
# Series are fitted a few at a time, so that their columns stay in the processor's cache.
_VALUES_AT_ONCE = 300_000


class Input(NamedTuple):
    values: NDArray[np.floating]
    """Anything that broadcasts to series x days x times, in the target's units."""
    usual: float = 0.0
    """The coefficient to expect, until the series' own history says otherwise."""


@dataclass(frozen=True)
class Ridge:
    caution: float
    """Coefficients are expected within about 1 / sqrt(caution) of the usual ones."""
    half_life: float
    """In days."""
    causal: bool = True
    """Whether a past week is predicted from earlier weeks alone, or from all the others."""
    parts: int = 1
    """Parts of the day whose coefficients may differ from the whole day's. Neighbours share data."""
    part_caution: float = 0.0

    def predict(
        self, inputs: Sequence[Input], target: Float32s, trust: Float32s, days: int, only: slice = _ALL
    ) -> Float32s:
        """The last `days` of `target` (series x days x times), whose days `trust` weighs."""
        sources = [np.broadcast_to(each.values, target.shape)[only] for each in (*inputs, Input(target))]
        target, trust = target[only], trust[only]
        series, known, slots = target.shape
        # The last block holds only the last day, which is so predicted from all the others.
        blocks, wanted = (-(-(count - 1) // _BLOCK_DAYS) + 1 for count in (known, days))
        stop = (blocks - 1) * _BLOCK_DAYS + 1
        usual = np.array([each.usual for each in inputs], np.float32)
        ages = np.arange(blocks - wanted, blocks)[:, None] - np.arange(blocks)
        seen = ages > 0 if self.causal else ages != 0
        memory = (seen * 0.5 ** (np.abs(ages) * _BLOCK_DAYS / self.half_life)).astype(np.float32)

        step = min(series, max(1, _VALUES_AT_ONCE // (len(sources) * known * slots)))
        buffer = np.zeros((step, len(sources), blocks * _BLOCK_DAYS, slots), np.float32)
        trusted = np.zeros((series, blocks * _BLOCK_DAYS), np.float32)
        trusted[:, stop - known : stop] = trust
        fitted = np.empty((series, wanted * _BLOCK_DAYS, slots), np.float32)
        for first in range(0, series, step):
            chosen = slice(first, first + step)
            columns = buffer[: len(target[chosen])]
            for place, source in enumerate(sources):
                columns[:, place, stop - known : stop] = source[chosen]
            fitted[chosen] = self._fitted(columns, usual, trusted[chosen], memory)
        return fitted[:, 1 - _BLOCK_DAYS - days : 1 - _BLOCK_DAYS]

    def _fitted(self, columns: Float32s, usual: Float32s, trust: Float32s, memory: Float32s) -> Float32s:
        """`columns` is series x inputs, then the target x days x times."""
        (series, width, days, slots), (wanted, blocks) = columns.shape, memory.shape
        expected = (usual @ columns[:, :-1].reshape(series, width - 1, -1)).reshape(series, days, slots)
        columns[:, -1] -= expected
        # Days with large errors count for less, as under a Huber loss.
        squares = np.square(columns[:, -1]).mean(axis=2) + np.float32(1e-12)
        typical = typical_size(squares, trust > 0)[:, None] + np.float32(1e-12)
        weights = trust * np.minimum(1, 2 * typical / squares) / typical * (self.parts / slots)

        # Series x blocks x parts x columns x the block's intervals in that part.
        split = columns.reshape(series, width, blocks, _BLOCK_DAYS, self.parts, -1).transpose(
            0, 2, 4, 1, 3, 5
        )
        split = split.reshape(series, blocks, self.parts, width, -1)
        each = np.repeat(weights, slots // self.parts, axis=1).reshape(series, blocks, 1, 1, -1)
        moments = memory @ ((split * each) @ split.swapaxes(3, 4)).reshape(series, blocks, -1)
        moments = moments.reshape(series, wanted, self.parts, width, width)
        coefficients = _solve(moments.mean(axis=2, keepdims=True), self.caution, np.zeros((width - 1, 1)))
        if self.parts > 1:
            near = np.eye(self.parts) + 0.6 * (np.eye(self.parts, k=1) + np.eye(self.parts, k=-1))
            shared = near.astype(np.float32) @ moments.reshape(series, wanted, self.parts, -1)
            coefficients = _solve(shared.reshape(moments.shape), self.part_caution, coefficients)

        fitted = coefficients.astype(np.float32).swapaxes(3, 4) @ split[:, -wanted:, :, :-1]
        fitted = fitted.reshape(series, wanted, self.parts, _BLOCK_DAYS, -1).swapaxes(2, 3)
        result: Float32s = fitted.reshape(series, -1, slots) + expected[:, -wanted * _BLOCK_DAYS :]
        return result


def typical_size(values: Float32s, usable: Bools) -> Float32s:
    """Each row's upper median over its usable places; 0 where it has none."""
    ordered = np.sort(np.where(usable, values, np.inf), axis=1)
    middle = ordered[np.arange(len(ordered)), usable.sum(axis=1) // 2]
    return np.where(usable.any(axis=1), middle, 0).astype(np.float32)


def _solve(moments: Float32s, caution: float, centre: Float64s) -> Float64s:
    """The coefficients, drawn towards `centre`, from the inputs' and the target's cross products."""
    gram = moments[..., :-1, :-1].astype(np.float64)
    diagonal = np.einsum("...ii->...i", gram)
    # The first term outweighs the rounding of single-precision sums.
    penalty = 1e-5 * diagonal + caution
    diagonal += penalty
    return np.asarray(np.linalg.solve(gram, moments[..., :-1, -1:] + penalty[..., None] * centre), np.float64)
