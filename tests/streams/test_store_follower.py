from itertools import count
from types import SimpleNamespace

import pytest

from loadkin.batch.calendar.schedule import Schedule
from loadkin.errors import StoreError
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import ServiceSettings
from loadkin.streams.jobs.completion import Completion
from loadkin.streams.jobs.store_follower import StoreFollower
from loadkin.streams.metrics import Status
from tests.loads import MONDAY, between, homes
from tests.runs.archive import forecast_days


def test_it_rests_after_a_slow_look_unless_that_was_its_first(make_store, monkeypatch):
    slow = SimpleNamespace(time=lambda: 0, monotonic=count().__next__)
    monkeypatch.setattr("loadkin.streams.jobs.store_follower.time", slow)
    store, panel, seen = make_store(), homes(6, 3), []
    completion = Completion(Schedule(store.clock, ForecastSettings()), ServiceSettings())
    follower = StoreFollower(store, completion, Status(), "live")
    for first in range(panel.first, panel.stop, 48):
        store.readings.append([between(panel, first, first + 48).runs(0)])
        follower.look()
        seen.append(completion.reached - panel.first)
    assert seen == [48, 96, 96]


def test_a_run_that_could_not_be_read_is_read_at_the_next_look(make_store, monkeypatch):
    def unreachable(*_, **__):
        raise StoreError("The store did not answer.")

    store, status = make_store(), Status()
    store.readings.append([homes(15, 12).runs(0)])
    (run,) = forecast_days(store, [MONDAY + 10])
    completion = Completion(Schedule(store.clock, ForecastSettings()), ServiceSettings())
    follower = StoreFollower(store, completion, status, run.line)
    with monkeypatch.context() as patch:
        patch.setattr("loadkin.streams.jobs.store_follower.current_run", unreachable)
        with pytest.raises(StoreError):
            follower.look()
    follower.look()
    assert status.run == run
