"""Which day a forecast is for, and whether its readings are good enough."""

from datetime import date, datetime, timedelta

from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.population.completeness import first_open_day
from loadkin.errors import NotEnoughDataError, SettingError
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.settings.forecasting import DataLimits, parse_date

LONGEST_LEAD_DAYS = 31
"""No day is forecast that starts more than this after the readings end."""


def named_day(day: date | str, clock: Clock) -> int:
    """A date, or `today` or `tomorrow` on the store's clock."""
    if isinstance(day, str) and (word := day.strip().lower()) in ("today", "tomorrow"):
        today = day_number(datetime.now(clock.zone).date())
        return today if word == "today" else today + 1
    if not 1990 <= (given := parse_date(day)).year <= 2200:
        raise SettingError(f"No store has readings near {given}.")
    return day_number(given)


def due_day(schedule: Schedule, reached: int) -> int:
    """The last day whose origin the readings have reached. A day that is all but complete counts as whole."""
    if not schedule.settings.intraday:
        reached = max(reached, schedule.clock.midnight(first_open_day(reached, schedule.clock)))
    return schedule.due_day(reached)


def under_way(day: int, reached: int, clock: Clock) -> bool:
    """Whether the readings end inside `day`, and before its last hours."""
    return clock.midnight(day) < reached and first_open_day(reached, clock) == day


def origin_now(schedule: Schedule, day: int, reached: int) -> int:
    """The schedule's origin for `day`, or the end of the readings if they stop well short of that."""
    clock = schedule.clock
    if day - clock.day_of(reached) > LONGEST_LEAD_DAYS:
        raise NotEnoughDataError(
            f"The readings end at {clock.time(reached):%Y-%m-%d %H:%M} UTC, over {LONGEST_LEAD_DAYS} days "
            f"before {day_date(day)}. Import newer ones, or leave out --day to forecast the day after them."
        )
    if not schedule.rolling:
        return schedule.origin(day) if day <= due_day(schedule, reached) else reached
    if reached >= clock.midnight(day + 1):
        raise NotEnoughDataError(
            f"All of {day_date(day)} has been reported, so none of it is left to update."
        )
    return reached


def check_limits(forecast: Forecast, limits: DataLimits) -> None:
    trust, hour = forecast.trust, timedelta(hours=1)
    age = trust.age(forecast.clock)
    set_aside, reported = sum(trust.set_aside.values()), trust.reported_share or 0
    faults = []
    if limits.oldest is not None and age > limits.oldest:
        faults.append(f"The readings are {age / hour:,.1f} hours old (--max-data-age {limits.max_data_age}).")
    if limits.min_reported is not None and reported < limits.min_reported:
        faults.append(
            f"Only {reported:.1%} of the meters have reported (--min-reported {limits.min_reported})."
        )
    if limits.max_set_aside is not None and set_aside > limits.max_set_aside:
        faults.append(
            f"{set_aside:.1%} of the energy was set aside (--max-set-aside {limits.max_set_aside})."
        )
    if not (trust.sound or limits.allow_unsound):
        faults += [
            "The total is not sound.",
            *forecast.notes,
            "Correct the readings or the register, `loadkin exclude` wrong readings, or give --allow-unsound "
            "if all is as it should be.",
        ]
    if faults:
        raise NotEnoughDataError(f"No forecast for {day_date(forecast.day)}. {' '.join(faults)}")
