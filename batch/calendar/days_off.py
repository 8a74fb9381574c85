"""Weekends and public holidays."""

import numpy as np

from loadkin.arrays import Bools
from loadkin.meters.clock import day_date
from loadkin.meters.regions import public_holidays


def days_off(days: range, region: str | None) -> Bools:
    """Whether each local day is a Saturday, a Sunday or a public holiday of the region."""
    years = range(day_date(days.start).year, day_date(days.stop).year + 1)
    holidays = [day for year in years for day in public_holidays(region, year)] if region else []
    return np.isin(days, holidays) | ~np.is_busday(np.array(days, "datetime64[D]"))
