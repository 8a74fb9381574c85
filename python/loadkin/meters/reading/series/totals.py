"""Cumulative registers in files.

A register that is read at the edges of the store's intervals is stored as it is, so that a later file joins
on to it. Any other is turned into energy here, by the same rules that a read of the store applies.
"""

import numpy as np

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.clock import Clock
from loadkin.meters.reading.account import Account
from loadkin.meters.reading.rows import Rows, groups
from loadkin.meters.reading.series.steps import LONGEST, lengths
from loadkin.meters.registers import energy_between


def differenced(rows: Rows, clock: Clock, wraps_at: float, account: Account) -> Rows:
    """For totals in order, the energy from each to the next. It is unknown across a hole."""
    begins, at = rows.begins(), rows["at"].astype(np.int64)
    steps, _ = lengths(rows["at"], begins, clock.step)
    gaps = np.diff(at, append=at[-1])
    kwh, kept = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    for first, count in zip(*groups(begins), strict=True):
        if count > 1:
            part = slice(first, first + count - 1)
            totals = rows["value"][None, first : first + count]
            kept[part] = gaps[part] < 1.5 * np.maximum(steps[part], np.median(gaps[part]))
            kwh[part] = energy_between(totals, np.array([wraps_at]), clock)[0]
            if rows["channel"][first]:
                # Beside a meter's other channels, a register that has never moved is unused, not dead.
                kwh[part][np.fmax.accumulate(totals[0])[1:] == 0] = 0
    given = ~np.isnan(rows["value"])
    account.jumps += int((kept & np.isnan(kwh) & given & np.roll(given, -1)).sum())
    return rows.replace(value=kwh, seconds=gaps.astype(np.int32), kind=None).take(kept)


def storable(rows: Rows, clock: Clock, exports: Bools) -> Bools:
    """Whether each row's meter has one register, which is read at the edges of the store's intervals."""
    begins = rows.begins()
    steps, _ = lengths(rows["at"], begins, clock.step)
    fits = (clock.step % steps == 0) & ((rows["at"].astype(np.int64) - clock.phase) % steps == 0)
    fits &= (steps >= 60) & (steps <= LONGEST) & ~exports[rows["channel"]]
    firsts, counts = groups(Rows(meter=rows["meter"]).begins())
    mostly = 10 * np.add.reduceat(fits, firsts, dtype=np.int64) >= 9 * counts
    return np.repeat(mostly & (np.add.reduceat(begins, firsts, dtype=np.int64) == 1), counts)


def refuse_running_totals(rows: Rows) -> None:
    """Stop at values that are plainly a register's, which as load would be thousands of times too large."""
    firsts, counts = groups(rows.take(slice(10_000)).begins())
    rising = 0
    for first, count in zip(firsts[:20], counts[:20], strict=True):
        values = rows["value"][first : first + count]
        values = values[values > 0]
        steps = np.diff(values)
        if len(steps) >= 5 and values.max() > 100 and (steps >= 0).mean() > 0.95:
            rising += bool(0 < 1000 * np.median(steps) < np.median(values))
    if 2 * rising > len(firsts[:20]):
        raise InputError(
            "The values only ever rise, by little, as a register's running total does. "
            "Give --cumulative if they are totals, or --no-cumulative if each is its interval's own."
        )
