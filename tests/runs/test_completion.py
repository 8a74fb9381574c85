import numpy as np
import pytest

from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.population.completeness import Roll
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import ServiceSettings
from loadkin.streams.jobs.completion import Completion
from tests.loads import LONDON, MONDAY

MIDNIGHT = LONDON.midnight(MONDAY)
YEARS_LATER = 20_000


class Observer:
    def __init__(self, **forecasting):
        self.completion = Completion(Schedule(LONDON, ForecastSettings(**forecasting)), ServiceSettings())

    def day(self, stops, hours, lasting=6):
        """The complete day, counted from Monday, once `stops` have stood for some seconds from that hour."""
        ends = MIDNIGHT + np.array(stops)
        for seconds in np.linspace(0, lasting, 20):
            now = LONDON.micros(MIDNIGHT) / 1e6 + 3600 * hours + seconds
            self.completion.observe(Roll(LONDON, [], ends - 96, ends, np.full_like(ends, 96)), 0, now)
        return self.completion.complete and self.completion.complete.day - MONDAY


def test_a_day_is_complete_when_enough_have_reported_it_and_no_more_are_coming():
    seen = Observer()
    assert seen.day([47] * 70 + [48] * 30, 24) == 0
    for reported in range(51, 90):
        assert seen.day([47] * (100 - reported) + [48] * reported, 24 + reported / 3600, lasting=0.5) == 0
    assert seen.day([47] * 11 + [48] * 89, 24.1) == 1


def test_a_wrong_clock_moves_nothing():
    assert Observer().day([10] * 20 + [48 * 400], YEARS_LATER, lasting=600) == 0


def test_the_deadline_closes_one_day_that_a_live_feed_left_open():
    seen = Observer()
    assert [seen.day([30] * 9, hours, lasting=40) for hours in (15, 26.9, 27, 50)] == [0, 0, 1, 1]
    assert seen.day([30] * 9, 100, lasting=40) <= 1


@pytest.mark.parametrize(("stop", "day"), [(30, 0), (46, 1), (48, 1)])
def test_old_data_follows_event_time(stop, day):
    assert Observer().day([stop] * 9, YEARS_LATER, lasting=40) == day


def test_with_an_issue_time_the_clock_must_have_come_too():
    seen = Observer(issue_time="10:00", data_delay="10h")
    assert [seen.day([12] * 9, hours) for hours in (6, 9.9, 10)] == [0, 0, 1]


def test_history_that_pours_in_gives_only_its_last_day():
    seen = Observer()
    days = [seen.day([48 * day] * 9, YEARS_LATER + day / 3600, lasting=0) for day in range(20)]
    assert set(days) == {None}
    assert seen.day([48 * 19] * 9, YEARS_LATER + 1) == 19


def test_days_that_never_stop_racing_by_settle_now_and_then():
    seen = Observer()
    days = [seen.day([48 * day] * 9, YEARS_LATER + day / 3600, lasting=0) for day in range(150)]
    assert len(set(days)) == 3


def test_a_day_that_only_some_meters_came_to_is_remembered():
    seen = Observer()
    for day in range(3):
        seen.day([0] * 80 + [48 * day] * 20, YEARS_LATER + day / 360)
    assert [day - MONDAY for day in seen.completion.days] == [0, 1, 2]
