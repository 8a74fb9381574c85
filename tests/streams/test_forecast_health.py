from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from loadkin.settings.streaming import StreamSettings
from loadkin.streams.forecast_health import ForecastHealth
from loadkin.streams.metrics import Status
from tests.loads import LONDON, MONDAY

HOUR, MIDNIGHT = 3600, LONDON.micros(LONDON.midnight(MONDAY)) / 1e6
RUN = SimpleNamespace(clock=LONDON, day=MONDAY, made_at=datetime.fromtimestamp(MIDNIGHT, UTC))


@pytest.mark.parametrize(
    ("settings", "overdue_days", "hours", "live", "stopped"),
    [
        ({}, 0, 20, True, False),
        ({}, 1, 25, False, True),
        ({}, 0, 31, True, True),
        ({}, 0, 1000, False, False),
        ({"forecast_every": 7}, 0, 100, True, False),
        ({"triggers": False}, 0, 1000, True, False),
    ],
)
def test_forecasts_have_stopped_when_they_stay_behind(settings, overdue_days, hours, live, stopped):
    health, now = ForecastHealth(StreamSettings(**settings)), MIDNIGHT + hours * HOUR
    status, live_at = Status(run=RUN, overdue_days=overdue_days), now if live else None
    assert health.why_stopped(status, 0, live_at, now) is None
    assert bool(health.why_stopped(status, 0, live_at, now + HOUR)) == stopped


def test_a_job_that_keeps_failing_has_stopped_them_even_before_the_first():
    health = ForecastHealth(StreamSettings())
    assert [bool(health.why_stopped(Status(), count, None, MIDNIGHT)) for count in (2, 3, 0)] == [
        False,
        True,
        False,
    ]
