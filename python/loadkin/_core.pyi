"""The Rust kernels. Arrays are C-contiguous, NaN is a gap, and bad input raises `ArrayError`."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Bools, Float32s, Float64s, Int32s, Int64s

_Floats = TypeVar("_Floats", Float32s, Float64s)

def csv_lines(meters: list[str], times: bytes, kwh: Float32s) -> tuple[NDArray[np.uint8], int]:
    """A buffer with a line `meter,time,kwh` for each reading, and how much of it they fill. `meters` are CSV
    fields, and `times` has 20 bytes for each column."""

def dwt_energies(curves: _Floats, lowpass: Float64s) -> _Floats:
    """Detail energies, curves x floor(log2 N), coarsest first. `lowpass` is PyWavelets' `dec_lo`."""

def block_energies(
    kwh: Float32s, columns: Int64s, slots_per_day: int, lowpass: Float64s, least_present: float
) -> Float32s:
    """Meters x blocks x levels, for the blocks that the rows of `columns` pick from each meter. A column
    outside `kwh` is a gap. Gaps take the block's mean for that time of day. A block with less than the
    share `least_present` of its readings is NaN."""

def daily_medians(kwh: Float32s, columns: Int64s) -> Float32s:
    """Meters x times of day: the median over the days that `columns` (days x times of day) picks."""

def daily_quantiles(kwh: Float32s, columns: Int64s, levels: tuple[float, ...]) -> Float32s:
    """Meters x levels x times of day: quantiles over those days, interpolated as NumPy's are."""

def weekly_loads(
    kwh: Float32s,
    columns: Int64s,
    least_present: float,
    hold: int,
    burst_weeks: int,
    morning: int,
    waking: tuple[int, int],
) -> Float32s:
    """Meters x weeks x (mean, mean import at night, `batch.features.weekly.LOADS`), in kWh an interval.
    A row of `columns` is a week, which is NaN with less than the share `least_present` of its readings. Only
    a meter's last `burst_weeks` usable weeks have bursts. The remaining arguments count intervals."""

def daily_means(kwh: Float32s, columns: Int64s) -> tuple[Float32s, Float32s, Int32s]:
    """The mean for each time of day, and each day's sum and count of readings (meters x days)."""

def split_medians(kwh: Float32s, columns: Int64s, seeds: Int64s, partitions: Int64s) -> Float32s:
    """Meters x parts x times of day. Trial `t` deals a meter's days with readings at random, by the
    meter's seed, into `partitions[t]` equal parts, and each part gets its `daily_medians`."""

def draw_readings(
    seeds: Int64s, routines: Float32s, traits: Float32s, days: Int64s, time_of_day: Int32s, weather: Float32s
) -> Float32s:
    """Simulated kWh, homes x slots. The tables are those of `loadkin.batch.simulation`."""

def add_by_group(totals: Float64s, kwh: Float32s, groups: Int32s) -> Int32s:
    """Add each meter's readings to its group's row of `totals`, and return the gaps as rows of (meter,
    first column, stop column). Meters of a negative group are left out of both."""

def add_gap_profiles(
    signed: Float64s,
    absolute: Float64s,
    gaps: Int32s,
    groups: Int32s,
    profiles: Float32s,
    time_of_day: Int32s,
) -> None:
    """Add to groups x slots the profile of each meter through its gaps, and its absolute value."""

_Runs = tuple[Int32s, Int64s, Int64s, Float32s | Float64s]

def merge_runs(
    parts: list[tuple[_Runs, Int64s, Int64s]], meters: int, period_slots: int, counted_from: int
) -> tuple[
    list[tuple[Int32s, Int64s, Int64s, Float32s | Float64s, Int64s, Int64s]], tuple[int, int, int, int, float]
]:
    """Resolve runs (meter, start, offsets, values), each with the precedence of its runs and, unless
    empty, of its values. Gives the same arrays for each period, and the tally of `parts[counted_from:]`."""

def decode_runs(
    columns: list[NDArray[np.uint8]], buckets: Bools, times: tuple[int, int, int], values: Float32s
) -> tuple[list[str], Int32s, Int64s, Int64s, Int64s] | None:
    """A row group's IDs, and its runs' meter, start, offsets and precedence. None if Arrow must read it.

    `times` has the first and the stop time and a slot's length, in microseconds. The readings go to `values`.
    """

def paint_runs(panel: Float32s | Float64s, first: int, runs: _Runs) -> Int32s:
    """Copy runs into a panel that begins at slot `first`, and return the rows with differing readings."""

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

_Decoded = tuple[list[str], Int32s, Int64s, Int64s, Float32s | Float64s, Int64s, Float64s, Int64s]

class MessageDecoder:
    """Gathers JSON readings as runs. Times are microseconds since the epoch; `phase` is slot 0's."""

    def __init__(self, phase: int, minutes: int, most_kwh: float, most_bytes: int) -> None: ...
    def add(
        self,
        data: bytes,
        starts: Int64s,
        stops: Int64s,
        received: Int64s,
        span: tuple[int, int],
        normal_id: Callable[[str], str | None],
    ) -> list[tuple[int, int]]:
        """Take the good messages, and return the place and the reason's number of each other one.

        Message `i` is `data[starts[i]:stops[i]]`. `span` is the earliest and the latest time to accept.
        """

    def size(self) -> int:
        """About the bytes that it holds."""

    def take(self) -> tuple[_Decoded, _Decoded]:
        """All kWh and all registers so far: meters, meter, start, the end of each run's values, values,
        precedence, wraps_at, and the number of each run's message."""

def message_time(text: str) -> int | None:
    """Microseconds since the epoch, from an ISO 8601 time with an offset."""

def kafka_records(data: bytes, ends: Int64s) -> tuple[Int64s, Int64s, Int64s, Int64s]:
    """Where each record's value starts and stops, its offset within its batch, and each batch's count."""

_Days = tuple[Int64s, Int32s, int]
_Common = tuple[NDArray[np.uint8], Bools]

def common_faults(kwh: Float32s, days: _Days, judged: tuple[int, int], rulings: Int32s) -> _Common:
    """For each column: the code of a fault that a sample of meters shares, and whether a crowd is still."""

def screen(
    kwh: Float32s, days: _Days, judged: tuple[int, int], common: _Common, rulings: Int32s
) -> tuple[Int32s, Float32s, Float64s]:
    """Rows of (meter, first column, stop column, code), each one's usual kWh, and each day's energy."""

def lasting_suspects(kwh: Float32s, midnights: Int64s, large: float) -> Int64s:
    """The rows with a day of whole numbers of which one is `large`, or of small exports throughout."""

def meter_buckets(meters: list[str]) -> Int32s:
    """The low 16 bits of the CRC-32 of each ID in UTF-8."""

def meter_union(lists: list[list[str]]) -> tuple[list[str], list[Int32s]]:
    """Every ID once, by bucket and then by ID, and where each list's IDs are in that order."""

_Column = tuple[NDArray[np.number], Int64s, Int32s, NDArray[np.uint8]]
"""Its values, and the rows that have none. Values of int32 number its distinct texts, whose offsets and bytes
follow."""

def csv_columns(
    block: NDArray[np.uint8], types: list[str | None], separator: int, decimal_mark: int, blanks: list[str]
) -> tuple[list[_Column], int] | None:
    """The columns that have the name of an Arrow type, and the number of lines. None if any line is not
    regular, or any cell is not plainly of its type."""

def json_columns(
    block: NDArray[np.uint8], keys: list[str], types: list[str]
) -> tuple[list[_Column], Int64s, Int64s, int, list[str]]:
    """Lines of JSON objects as columns, one for each of the first keys, of `types` or else of text. Then the
    rows' line numbers, the malformed lines, the number of lines, and the keys that are not among `keys`."""

def stable_order(keys: Int32s | Int64s) -> Int64s:
    """`np.argsort(keys, kind="stable")`, in linear time."""
