"""The Rust kernels. Arrays are C-contiguous, NaN is a gap, and bad input raises `ArrayError`."""

from typing import overload

from loadkin.arrays import Float32s, Float64s, Int32s, Int64s

@overload
def dwt_energies(curves: Float32s, lowpass: Float64s) -> Float32s: ...
@overload
def dwt_energies(curves: Float64s, lowpass: Float64s) -> Float64s:
    """Detail energies, curves x floor(log2 N), coarsest first. `lowpass` is PyWavelets' `dec_lo`."""

def block_energies(
    kwh: Float32s, columns: Int64s, slots_per_day: int, lowpass: Float64s, least_present: float
) -> tuple[Float32s, Float32s]:
    """Energies (meters x blocks x levels) and means (meters x blocks) of the blocks that the rows of
    `columns` pick from each meter; a column outside `kwh` is a gap. Gaps take the block's mean for
    that time of day. A block with less than the share `least_present` of its readings is NaN."""

def daily_medians(kwh: Float32s, columns: Int64s) -> Float32s:
    """Meters x times of day: the median over the days that `columns` (days x times of day) picks."""

def daily_means(kwh: Float32s, columns: Int64s) -> tuple[Float32s, Float32s, Int32s]:
    """The mean for each time of day, and each day's sum and count of readings (meters x days)."""

def group_sums(kwh: Float32s, groups: Int32s, n_groups: int) -> tuple[Float64s, Int32s]:
    """The sum of each group's readings (groups x slots), and the gaps as rows of (meter, first column,
    stop column). Meters of a negative group are left out of both."""

def gap_sums(
    gaps: Int32s, groups: Int32s, n_groups: int, profiles: Float32s, time_of_day: Int32s
) -> tuple[Float64s, Float64s]:
    """Groups x slots: the sum of the profiles of the meters in a gap, and of their absolute values."""

def pam(
    points: Float32s, weights: Float64s, k: int, seed: int, start: Int64s | None = None
) -> tuple[Int64s, Int32s, float]:
    """Euclidean k-medoids: the medoids' rows, each row's label, and the weighted sum of distances.
    `start` gives up to `k` rows to begin from."""

def pam_precomputed(
    distances: Float64s, weights: Float64s, k: int, seed: int, start: Int64s | None = None
) -> tuple[Int64s, Int32s, float]:
    """`pam` on a square matrix of distances."""

def wer_scales(length: int) -> Float64s:
    """The Morlet scales for curves of that length, in samples."""

def wer_squared(curves: Float64s) -> Float64s:
    """WER^2 of each pair of rows."""
