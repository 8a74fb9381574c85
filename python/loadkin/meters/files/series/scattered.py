"""Late and corrected readings that happen to be evenly spaced, told from long readings by the store."""

import numpy as np

from loadkin.arrays import Bools, Float32s
from loadkin.meters.clock import Clock
from loadkin.meters.files.rows import AT_END, HOURLY, Array, Rows, changes, groups
from loadkin.meters.files.series.steps import LONGEST, SURE
from loadkin.meters.panel import Readings


def scattered(rows: Rows, seconds: Array, stored: Readings, ids: list[str]) -> Bools:
    """Which rows last one interval of the store, though their spacing says `seconds`."""
    clock, found = stored.clock, np.zeros(len(rows), bool)
    if not stored.span or not len(long := np.flatnonzero(seconds > clock.step)):
        return found
    rows, seconds, at_end = rows.take(long), seconds[long].astype(np.int64), bool(rows["kind"][0] & AT_END)
    first = clock.slot_at((rows["at"] - seconds * at_end) * 10**6)
    stop = first + seconds // clock.step
    kwh = np.where(rows["kind"] & HOURLY, rows["value"] * (seconds / 3600), rows["value"])
    places = {
        ids[rows["meter"][at]]: slice(at, at + n)
        for at, n in zip(*groups(changes(rows["meter"])), strict=True)
    }
    midnights = at_midnight(first, clock)
    low, high = max(int(first.min()), stored.span.start), min(int(stop.max()), stored.span.stop)
    for panel in stored.panels(low, high, list(places)) if low < high else ():
        for meter, held in zip(panel.meters, panel.kwh, strict=True):
            own = places[meter]
            daily = bool(midnights[own].all())
            spans = first[own] - low, stop[own] - low
            found[long[own]] = _are_scattered(
                held, *spans, kwh[own], seconds[own].min() > LONGEST, daily, at_end
            )
    return found


def at_midnight(slots: Array, clock: Clock) -> Bools:
    """Whether each begins a day, local or in UTC, as a day's total would."""
    days = range(clock.day_of(slots.min()), clock.day_of(slots.max()) + 1)
    local = np.isin(slots, [clock.midnight(day) for day in days])
    return np.asarray(local | (slots % clock.slots_per_day == 0))


def _are_scattered(
    held: Float32s, first: Array, stop: Array, kwh: Array, coarse: bool, daily: bool, at_end: bool
) -> bool:
    """Whether a meter's rows, which would cover `first` to `stop` of its `held` readings, lie among them."""

    def within(values: Array, low: Array, high: Array) -> Array:
        running = np.r_[0, np.cumsum(values, dtype=np.float64)]
        return np.asarray(running[high.clip(0, len(held))] - running[low.clip(0, len(held))])

    known, stamped = ~np.isnan(held), stop - 1 if at_end else first
    replaced = within(known, stamped, stamped + 1)
    if 2 * (within(known, first, stop) - replaced).sum() < (stop - first - 1).sum():
        return False
    if not replaced.any():
        # They fill holes, and as longer readings they would replace all around them.
        return True
    # The parts of a reading that was split are equal.
    was_split = np.mean(held[1:][known[1:]] == held[:-1][known[1:]]) > 0.4 if known[1:].any() else False
    are_totals = np.isclose(kwh, within(np.nan_to_num(held), first, stop), rtol=0.25).mean() >= 0.5
    return not (are_totals or daily) and (coarse or (len(kwh) <= SURE and not was_split))
