"""Weekends and public holidays, as masks over local days."""

from collections.abc import Iterable

import numpy as np

from loadkin.arrays import Bools
from loadkin.meters.clock import day_date
from loadkin.meters.regions import DaysOff, days_off_in


def public_holidays(days: range, region: str | None) -> Bools:
    return np.isin(days, [day for year in _years(days, region) for day in year.holidays])


def weekends(days: range, region: str | None) -> Bools:
    """The region's own weekend, such as Friday and Saturday in Israel, whether or not it is worked."""
    return np.isin(days, [day for year in _years(days, region) for day in year.weekend])


def worked_weekends(days: range, region: str | None) -> Bools:
    return np.isin(days, [day for year in _years(days, region) for day in year.worked])


def days_off(days: range, region: str | None) -> Bools:
    """Whether each local day is a public holiday, or a weekend day that is not worked."""
    return public_holidays(days, region) | (weekends(days, region) & ~worked_weekends(days, region))


def _years(days: range, region: str | None) -> Iterable[DaysOff]:
    return (
        days_off_in(region, year) for year in range(day_date(days.start).year, day_date(days.stop).year + 1)
    )
