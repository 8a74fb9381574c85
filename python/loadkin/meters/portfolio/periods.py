"""A meter's periods on supply, and how a new entry changes them. docs/portfolio.md gives the rules.

Days are local day numbers, and a span runs from `first` up to `stop`, without `stop`.
"""

from collections.abc import Mapping
from typing import NamedTuple

NO_START, NO_END = -(2**30), 2**30
OWN_COLUMNS = ("annual_kwh", "station")
"""The values that are not attributes."""

Values = Mapping[str, str | float]
"""`annual_kwh`, `station` and the attributes, by name. One that is unknown is absent."""


class Period(NamedTuple):
    first: int
    stop: int
    values: Values


class Entry(NamedTuple):
    """One row or message."""

    meter: str
    first: int
    """`NO_START` if it has no `valid_from`."""
    stop: int | None
    """`NO_END` if its `valid_to` is empty, and None if it has no such column or key."""
    values: Values
    continues: bool = False
    """Whether it follows an earlier row of the same meter in the same file."""


def amended(periods: list[Period], entry: Entry) -> list[Period]:
    """`periods` are in order and do not overlap, and so are those returned."""
    if not periods:
        return [Period(entry.first, NO_END if entry.stop is None else entry.stop, entry.values)]
    if entry.first != NO_START:
        periods = _with_start(periods, entry)
    if entry.stop is not None:
        periods = _with_end(periods, entry, entry.stop)
    return _with_values(periods, entry)


def _with_start(periods: list[Period], entry: Entry) -> list[Period]:
    day = entry.first
    before = [period for period in periods if period.first <= day]
    after = periods[len(before) :]
    if not before or before[-1].stop <= day:
        # The meter joins, or comes back with the values that it last had.
        nearest = before[-1] if before else after[0]
        return [*before, Period(day, after[0].first if after else NO_END, nearest.values), *after]
    current = before.pop()
    if current.first == day:
        return periods
    rest = [current._replace(first=day), *after]
    if not entry.values and not entry.continues:
        # Dates alone can only mean that supply starts later than was thought.
        while before and before[-1].stop == current.first:
            current = before.pop()
        return [*before, *rest]
    if entry.values.items() <= current.values.items():
        return periods
    return [*before, current._replace(stop=day), *rest]


def _with_end(periods: list[Period], entry: Entry, stop: int) -> list[Period]:
    before = [period for period in periods if period.first < stop]
    after = periods[len(before) :]
    if before:
        last = before.pop()
    elif entry.values:
        return [Period(NO_START, stop, after[0].values), *after]
    else:
        # Supply ends before it began. An empty period keeps the meter registered, and so off supply.
        last = Period(stop, after[0].first, after[0].values)
    if entry.first != NO_START:
        # The entry covers its whole span, so gaps within it close.
        starts = [period.first for period in [*before, last][1:]]
        before = [
            period._replace(stop=following) if period.stop > entry.first else period
            for period, following in zip(before, starts, strict=True)
        ]
    # Changes that were planned for after the meter leaves go with it. A later return stays.
    reach = last.stop
    while (reach > stop or last.first == stop) and after and after[0].first == reach:
        reach = after.pop(0).stop
    return [*before, last._replace(stop=stop), *after]


def _with_values(periods: list[Period], entry: Entry) -> list[Period]:
    """A dated value lasts until the next change that is known. One with no start holds from the beginning."""
    stop = NO_END if entry.stop is None else entry.stop
    result, values = [], entry.values
    replaced: Values | None = None
    for period in periods:
        if period.stop <= entry.first or period.first >= stop:
            result.append(period)
            continue
        if replaced is not None and entry.first != NO_START:
            values = {
                name: new for name, new in values.items() if period.values.get(name) == replaced.get(name)
            }
        replaced = period.values
        result.append(period._replace(values={**period.values, **values}))
    return result
