"""Cumulative registers in files.

A register that is read at the edges of the store's intervals is stored as it is, so that a later file joins
on to it. Any other is turned into energy here, by the same rules that a read of the store applies.
"""

import numpy as np

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.clock import Clock
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Array, Rows, changes, groups
from loadkin.meters.files.series.steps import LONGEST, lengths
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
    firsts, counts = groups(changes(rows["meter"]))
    mostly = 10 * np.add.reduceat(fits, firsts, dtype=np.int64) >= 9 * counts
    return np.repeat(mostly & (np.add.reduceat(begins, firsts, dtype=np.int64) == 1), counts)


def refuse_running_totals(rows: Rows, ids: list[str]) -> None:
    """Stop at a meter whose values are plainly a register's, which as load would be far too large."""
    firsts, counts = groups(rows.begins())
    firsts, counts = firsts[counts >= 6], counts[counts >= 6]
    # A few values from all along each meter clear nearly all of them.
    sample = rows["value"][firsts[:, None] + (counts[:, None] - 1) * np.arange(17) // 16]
    rises, falls = ((way * np.diff(sample) > 0).sum(axis=1) for way in (1, -1))
    doubtful = (rises > 2 * falls) & (falls <= 3) & ((counts > 48) | (sample > 10).any(axis=1))
    for first, count in zip(firsts[doubtful], counts[doubtful], strict=True):
        own = rows.take(slice(first, first + count))
        if _only_rises(own["value"][own["value"] > 0], int(own["at"][-1] - own["at"][0])):
            raise InputError(
                f"The values of meter {ids[own['meter'][0]]!r} only ever rise, as a register's total does. "
                "Give --cumulative if they are totals, importing such meters apart from any others, "
                "or --no-cumulative if each is its interval's own."
            )


def _only_rises(values: Array, seconds: int) -> bool:
    """The longer that it goes on, the less it matters how small the rises are beside the values."""
    steps = np.diff(values)
    rises = steps[steps > 0]
    if len(steps) < 5 or len(rises) < 2 or 10 * np.count_nonzero(steps < 0) > len(rises):
        return False
    little = (50 if len(steps) >= 23 else 1000) * np.median(rises) < np.median(values)
    long = len(rises) >= 48 and seconds >= 2 * 86400
    steady = len(rises) >= 5 and steps.min() >= 0 and 20 * np.median(rises) < values[0]
    return bool((little and values.max() > 100) or ((long or steady) and values.max() > 10))
