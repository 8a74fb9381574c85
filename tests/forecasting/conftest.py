import numpy as np
import pytest

from loadkin.batch.forecasting.inputs.exogenous import Exogenous
from loadkin.meters.weather import add_inputs, add_weather
from loadkin.settings.forecasting import ForecastSettings


@pytest.fixture
def histories(make_store):
    """From a town, some series of load and their weather, to a function from a day to its `History`."""

    def make(place, load, *weather, inputs=None, holidays=None, **settings):
        store = place.store(make_store, holidays=holidays)
        for frame in weather:
            add_weather(store, frame)
        if inputs is not None:
            add_inputs(store, inputs)
        exogenous = Exogenous(store, ForecastSettings(**settings))

        def history(day, **options):
            past = np.atleast_2d(load)[:, : exogenous.schedule.origin(day) - place.first].astype(np.float64)
            return exogenous.lay_out(past, place.first, day, **options)

        return history

    return make
