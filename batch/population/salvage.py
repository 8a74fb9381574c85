"""Better estimates for the gaps that screening leaves, from what the faulty readings still tell.

Readings in Wh, doubled or flipped give the load up to a known factor, and a clock that is off in all meters
gives it up to a lag. A late booking or any other shifted clock gives the energy, and the meter's profile
spreads it. Such an estimate is used only if it is plausible beside the meters' profiles. The readings stay
set aside: the estimates are never scored, clustered or stored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int64s
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.meter_lists import at_rows
from loadkin.batch.population.recent import Recent
from loadkin.batch.population.screening import Screened
from loadkin.batch.population.screening.report import REASONS, code_of
from loadkin.batch.population.sums import Salvaged
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel

_TELLING = ("catch_up", "scale", "sign", "shift", "clock")
# Under this share of one day of a group, a fault is not worth reading again: the other meters tell enough.
_WORTH_READING = 0.02
# A late booking may hold the energy of this many days.
_BOOKED_DAYS = 3
# One meter's estimate is within this factor of its profile.
_OWN_FACTOR = 5.0
# The summed estimates differ from the summed profiles by at most this share for the weather and the weekday,
# plus one meter's noise, which shrinks with the square root of their number.
_SHARED_DIFFERENCE, _OWN_DIFFERENCE = 0.3, 0.6
# Real load can nearly double too. So a small factor must bring the summed energy this near to the usual one.
_NEAR_FACTOR = 1.2
# A reading in Wh is above this many times its meter's mean load, and hardly any true one is.
_BEYOND_USUAL = 30
# Readings that are moved back in time miss the usual day by at most these shares of its swing, and of
# what they missed it by before.
_MOVED_ERROR, _MOVED_BETTER = 0.4, 0.65
_BLOCK_METERS = 5_000


def salvage(readings: Screened, recent: Recent, groups: Groups, slots: range) -> Salvaged | None:
    """For the last 14 days of `slots`. Older gaps hardly matter to a forecast."""
    clock, stop = readings.clock, slots.stop
    first = max(slots.start, clock.midnight(clock.day_of(stop) - ACTIVE_DAYS + 1))
    findings = readings.findings(first, stop)
    if findings.is_empty():
        return None
    code = pl.col("reason").replace_strict({reason: code_of(reason) for reason in REASONS})
    findings = findings.with_columns(row=recent.rows_of(findings["meter_id"]), code=code.cast(pl.Int8))
    suspects = _worth_reading(findings.filter(pl.col("reason").is_in(_TELLING)), recent, groups, clock)
    if suspects.is_empty():
        return None
    first = max(first, clock.midnight(clock.day_of(int(suspects["first"].to_numpy().min())) - _BOOKED_DAYS))
    load, filled = np.zeros((len(groups.names), stop - first)), [np.empty((0, 3), np.int64)]
    row_of = dict(suspects.select("meter_id", "row").iter_rows())
    for panel in _blocks(readings, first, stop, list(row_of)):
        rows = np.array([row_of[meter] for meter in panel.meters])
        usual = recent.profiles[rows][:, clock.time_of_day(first, stop)]
        estimates = _estimates(panel, _codes(panel, rows, findings), usual, clock)
        _core.add_by_group(load, estimates, groups.labels[rows])
        places, edges = np.nonzero(np.diff(~np.isnan(estimates), axis=1, prepend=False, append=False))
        filled.append(np.column_stack([rows[places[::2]], edges.reshape(-1, 2) + first]))
    return Salvaged(first, load, np.concatenate(filled))


def _worth_reading(findings: pl.DataFrame, recent: Recent, groups: Groups, clock: Clock) -> pl.DataFrame:
    """The findings in those groups that lose a notable share of a day's load to them."""
    rows = findings["row"].to_numpy()
    grouped = at_rows(groups.labels, rows, -1) >= 0
    findings, rows = findings.filter(grouped), rows[grouped]
    days = (findings["stop"] - findings["first"]).to_numpy() / clock.slots_per_day
    lost = np.bincount(groups.labels[rows], days * recent.sizes[rows], len(groups.names))
    whole = np.bincount(groups.labels + 1, recent.sizes, len(groups.names) + 1)[1:]
    return findings.filter((lost > _WORTH_READING * whole)[groups.labels[rows]])


def _blocks(readings: Screened, first: int, stop: int, meters: list[str]) -> Iterator[Panel]:
    """The readings as they were sent, a few meters at a time."""
    for panel in readings.raw.panels(first, stop, meters):
        for row in range(0, len(panel.meters), _BLOCK_METERS):
            yield Panel(panel.meters[row : row + _BLOCK_METERS], first, panel.kwh[row : row + _BLOCK_METERS])


def _codes(panel: Panel, rows: Int64s, findings: pl.DataFrame) -> NDArray[np.int8]:
    """For each reading, the code of the reason for which it is set aside, or 0."""
    in_panel = pl.DataFrame({"row": rows}, {"row": pl.Int32}).with_row_index("place")
    own = findings.filter(pl.col("stop") > panel.first).join(in_panel, "row")
    places, codes = own["place"].to_numpy(), own["code"].to_numpy()
    steps = np.zeros((len(panel.meters), panel.kwh.shape[1] + 1), np.int8)
    np.add.at(steps, (places, np.maximum(own["first"].to_numpy() - panel.first, 0)), codes)
    np.add.at(steps, (places, own["stop"].to_numpy() - panel.first), -codes)
    return steps[:, :-1].cumsum(axis=1, dtype=np.int8)


@dataclass(frozen=True)
class _Sent:
    """Meters x slots."""

    kwh: Float32s
    codes: NDArray[np.int8]
    usual: Float32s
    """The meters' profiles."""

    def __getitem__(self, columns: slice) -> "_Sent":
        return _Sent(self.kwh[:, columns], self.codes[:, columns], self.usual[:, columns])

    def aside(self, *reasons: str) -> Bools:
        return np.isin(self.codes, [code_of(reason) for reason in reasons])

    @cached_property
    def usual_size(self) -> Float32s:
        """A column with each meter's mean."""
        return np.asarray(np.abs(self.usual).mean(axis=1, keepdims=True))


def _estimates(panel: Panel, codes: NDArray[np.int8], usual: Float32s, clock: Clock) -> Float32s:
    """NaN where the readings are sound, or tell nothing. The first plausible way to read a day holds."""
    sent, estimates = _Sent(panel.kwh, codes, usual), np.full(panel.kwh.shape, np.nan, np.float32)
    booked, in_whole_wh = _late_bookings(sent), _all_whole_wh(np.where(codes == 0, panel.kwh, np.nan))
    factors = sorted({2, 60 // clock.minutes} - {1})
    days = range(clock.day_of(panel.first), clock.day_of(panel.stop - 1) + 2)
    for low, high in pairwise(max(clock.midnight(day) - panel.first, 0) for day in days):
        day, found = sent[low:high], estimates[:, low:high]
        if not day.codes.any():
            continue
        ways = [(way, np.inf) for way in (booked[:, low:high], _from_wh(day), _unflipped(day))]
        # A day that was counted twice, or kW for kWh.
        ways += [(_divided(day, factor, in_whole_wh), _NEAR_FACTOR) for factor in factors]
        if high <= panel.kwh.shape[1]:
            ways.append((_moved_back(sent, low, high), np.inf))
            ways.append((_retimed(day), np.inf))
        for way, near in ways:
            np.copyto(found, way, where=_plausible(np.where(np.isnan(found), way, np.nan), day, near))
    return estimates


def _from_wh(day: _Sent) -> Float32s:
    """The wrong unit may have begun or ended during the day, so each reading must show it."""
    in_wh = day.aside("scale", "spike") & (np.abs(day.kwh) > _BEYOND_USUAL * day.usual_size)
    in_wh &= day.aside("scale").any(axis=1, keepdims=True)
    return np.where(in_wh, day.kwh / 1000, np.nan)


def _unflipped(day: _Sent) -> Float32s:
    """A meter that always has one sign gets that. Any other must be flipped at both ends of the day."""
    kwh = np.where(day.aside("sign"), day.kwh, np.nan)
    opposite = kwh * day.usual < 0
    imports, exports = (day.usual >= 0).all(axis=1), (day.usual <= 0).all(axis=1)
    throughout = opposite[:, 0] & opposite[:, -1]
    load = np.select(
        [np.expand_dims(case, 1) for case in (imports, exports, throughout)],
        [np.abs(kwh), -np.abs(kwh), -kwh],
        np.nan,
    )
    # One value again and again, such as -1, is a code.
    flipped = np.where(opposite, kwh, np.nan)
    load[np.fmin.reduce(flipped, axis=1) == np.fmax.reduce(flipped, axis=1)] = np.nan
    return load


def _divided(day: _Sent, factor: int, in_whole_wh: Bools) -> Float32s:
    """A meter that reads whole Wh, and would not after the division, was not multiplied by this factor."""
    kwh = np.where(day.aside("scale", "shift"), day.kwh, np.nan)
    load = np.asarray(kwh / factor, np.float32)
    load[(in_whole_wh | _all_whole_wh(kwh)) & ~_all_whole_wh(load)] = np.nan
    return load


def _all_whole_wh(kwh: Float32s) -> Bools:
    wh = 1000 * kwh.astype(np.float64)
    return np.asarray(~(np.abs(wh - np.rint(wh)) > 0.02).any(axis=1) & ~np.isnan(kwh).all(axis=1))


def _moved_back(sent: _Sent, low: int, high: int) -> Float32s:
    """The columns from `low` to `high`, if one lag makes the sum of the shifted meters look as usual."""
    load = np.full((len(sent.kwh), high - low), np.nan, np.float32)
    rows, reach = sent[low:high].aside("clock").any(axis=1), (high - low) // 2
    if not rows.any():
        return load
    shifted = np.where(sent.aside("clock")[rows], sent.kwh[rows], np.nan)
    shifted = np.pad(shifted, ((0, 0), (reach, reach)), constant_values=np.nan)[:, low : high + 2 * reach]
    usual = sent.usual[rows, low:high]
    # The mean is known only where most of these meters have a reading.
    counts = (~np.isnan(shifted)).sum(axis=0)
    mean = np.where(counts > 0.9 * len(usual), np.nansum(shifted, axis=0) / counts.clip(1), np.nan)
    moved = np.ma.masked_invalid(sliding_window_view(mean, high - low))
    expected = np.ma.array(np.broadcast_to(usual.mean(axis=0), moved.shape), mask=moved.mask)
    moved, expected = (each - each.mean(axis=1, keepdims=True) for each in (moved, expected))
    errors = (np.abs(moved - expected).sum(axis=1) / np.abs(expected).sum(axis=1)).filled(np.inf)
    best = int(np.where(moved.count(axis=1) >= reach, errors, np.inf).argmin())
    back, as_sent = (shifted[:, start : start + high - low] for start in (best, reach))
    nearer = np.nansum(np.abs(back - usual) - np.abs(as_sent - usual), axis=1) < 0
    if errors[best] < min(_MOVED_ERROR, _MOVED_BETTER * errors[reach]) and nearer.mean() > 0.55:
        load[rows] = back
    return np.where(sent[low:high].aside("clock"), load, np.nan)


def _retimed(day: _Sent) -> Float32s:
    """A shifted clock leaves a whole day's energy as it was."""
    aside = day.aside("clock")
    whole = aside & (aside.mean(axis=1, keepdims=True) > 0.9)
    return _spread(day, np.where(whole, np.arange(len(whole))[:, None], -1))


def _late_bookings(sent: _Sent) -> Float32s:
    """A booking holds the energy of all the empty intervals before it, back to the last sound reading."""
    late = sent.aside("catch_up")
    booking = late & (np.abs(sent.kwh) > 2 * np.abs(sent.usual).max(axis=1, keepdims=True))
    empty = late | sent.aside("zeros") | np.isnan(sent.kwh)
    # A booking may be spread over several of the store's intervals.
    ends = booking & ~np.pad(booking[:, 1:], ((0, 0), (0, 1)))
    begins = np.pad((ends | ~empty)[:, :-1], ((0, 0), (1, 0)), constant_values=True)
    periods = begins.cumsum().reshape(begins.shape)
    known = np.zeros(periods[-1, -1] + 1, bool)
    known[periods[ends]] = True
    # These may have begun before the first column.
    known[periods[:, 0]] = False
    return _spread(sent, np.where(known[periods], periods, -1))


def _spread(sent: _Sent, periods: Int64s) -> Float32s:
    """The profiles, moved so that each numbered period has the energy sent in it. -1 is no period."""
    inside, load = periods >= 0, np.full(periods.shape, np.nan, np.float32)
    period, usual = periods[inside], sent.usual[inside]
    excess = np.bincount(period, np.nan_to_num(sent.kwh[inside]) - usual)
    size = np.bincount(period, np.abs(usual)) + 1e-12
    load[inside] = usual + np.abs(usual) * (excess / size)[period]
    return load


def _plausible(load: Float32s, day: _Sent, near: float) -> Bools:
    """Which of a day's estimates to take: those that are like their meter's profile, if their sum is too."""
    known = ~np.isnan(load)
    if not known.any():
        return known
    load, usual = np.where(known, load, 0), np.where(known, day.usual, 0)
    size, usual_size = np.abs(load).sum(axis=1), np.abs(usual).sum(axis=1)
    like = (size < _OWN_FACTOR * usual_size) & (usual_size < _OWN_FACTOR * size)
    # An error code may hide among the readings.
    like &= np.abs(load).max(axis=1) < _BEYOND_USUAL * np.abs(day.usual).max(axis=1)
    if not like.any():
        return np.zeros_like(known)
    sizes = usual_size[like].astype(np.float64)
    difference = np.abs((load - usual)[like].sum(axis=0, dtype=np.float64)).sum()
    allowed = _SHARED_DIFFERENCE * sizes.sum() + _OWN_DIFFERENCE * np.linalg.norm(sizes)
    together = difference < allowed and 1 / near < size[like].sum() / sizes.sum() < near
    return np.asarray(known & like[:, None] & together)
