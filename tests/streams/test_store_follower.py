from itertools import count
from types import SimpleNamespace

from loadkin.batch.calendar.schedule import Schedule
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import ServiceSettings
from loadkin.streams.jobs.completion import Completion
from loadkin.streams.jobs.store_follower import StoreFollower
from loadkin.streams.metrics import Status
from tests.loads import between, homes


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
