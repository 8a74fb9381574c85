"""Register rows that are not checked as they come, as messages are not, and whose IDs are misspelt."""

import json

import pytest

import loadkin
from loadkin.api.forecast import forecast_run
from loadkin.errors import NotEnoughDataError
from loadkin.meters.portfolio.amend import add_entries
from loadkin.meters.portfolio.records import parse_record
from loadkin.settings.forecasting import DataLimits
from loadkin.streams.jobs.messages import forecast_messages
from tests.forecasting.town import town
from tests.runs.archive import latest_forecast


def send(store, meters, **fields):
    add_entries(store, [parse_record({"meter_id": meter, **fields}) for meter in meters])


def total_message(store):
    run = forecast_run(store, limits=DataLimits(allow_unsound=True)).run
    return json.loads(next(forecast_messages(run, latest_forecast(store), "auto"))[1])


@pytest.mark.parametrize("spelt", [lambda meter: int(meter[1:]), str.upper])
def test_homes_that_count_twice_make_a_run_unsound_until_their_rows_are_ended(make_store, spelt):
    place = town(20)
    store = place.store(make_store, readings=True)
    clean, misspelt = total_message(store), list(map(spelt, place.meters))
    send(store, misspelt)
    with pytest.raises(NotEnoughDataError, match="counted twice"):
        loadkin.forecast(store)
    doubled = total_message(store)
    assert (doubled["sound"], doubled["silent_share"]) == (False, pytest.approx(0.5, abs=0.05))
    assert "counted twice" in doubled["notes"][0]
    send(store, misspelt, valid_to="2000-01-01")
    mended = total_message(store)
    assert mended["sound"]
    assert mended["forecast"] == pytest.approx(clean["forecast"], rel=1e-3)


def test_joiners_with_ids_of_their_own_leave_a_run_sound(make_store):
    store = town(20).store(make_store, readings=True)
    send(store, ["m900", "n001"])
    message = total_message(store)
    assert message["sound"]
    assert message["silent_share"] > 0
