from datetime import date

import numpy as np
import pytest

from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.jobs.target import due_day
from loadkin.batch.population.screening import Screened
from loadkin.errors import NotEnoughDataError, SettingError
from loadkin.meters.clock import day_date, day_number
from loadkin.settings.forecasting import ForecastSettings
from tests.forecasting.town import FIRST_DAY, assert_sound, town, wape
from tests.runs.archive import horizon, listed

DAY = FIRST_DAY + 58
models = pytest.mark.parametrize("model", ["auto", "kwf", "simple"])


@pytest.fixture
def forecast(make_store):
    def run(place, day=DAY, holidays=None, **settings):
        forecaster = Forecaster(place.store(make_store, holidays=holidays), ForecastSettings(**settings))
        result = horizon(forecaster, Screened(place.readings), place.halves, day)
        assert_sound(result)
        return result

    return run


@models
def test_a_week_is_forecast_to_within_its_noise(forecast, model):
    place = town()
    result = forecast(place, model=model, horizon_days=7, quantiles=[0.975, 0.5, 0.025])
    assert (result.model, result.series, result.meters) == (model, ["total", "a", "b"], [30, 15, 15])
    assert result.frame().columns == [
        "timestamp",
        "series",
        "forecast",
        "q10",
        "q90",
        "q02.5",
        "q50",
        "q97.5",
    ]
    assert wape(result.load[0], place.total(DAY, 7)) < 0.045
    assert result.load[1, :24].argmax() in (18, 19, 20)


@pytest.mark.parametrize(
    ("timezone", "minutes", "day", "intervals"),
    [
        ("Europe/London", 30, date(2024, 3, 31), 46),
        ("Europe/London", 30, date(2024, 10, 27), 50),
        ("Australia/Sydney", 15, date(2024, 4, 7), 100),
        ("America/Santiago", 60, date(2024, 9, 8), 23),
        ("America/Nuuk", 60, date(2024, 3, 30), 23),
        ("Asia/Kolkata", 60, date(2024, 3, 31), 24),
    ],
)
def test_a_day_has_its_real_intervals_and_the_next_is_unharmed(forecast, timezone, minutes, day, intervals):
    day = day_number(day)
    place = town(32, timezone=timezone, minutes=minutes, first_day=day - 30)
    assert forecast(place, day).load.shape == (3, intervals)
    assert wape(forecast(place, day).load[0], place.total(day)) < 0.05
    # The priors expect part of the load to stay on the old clock, as real timers do. None of the town's does.
    assert wape(forecast(place, day + 1).load[0], place.total(day + 1)) < 0.06


@models
@pytest.mark.parametrize("days", [1, 2, 4, 8, 9, 10, 15])
@pytest.mark.parametrize("delay", ["0h", "14h"])
def test_any_length_of_history_gives_a_forecast(forecast, model, days, delay):
    result = forecast(town(16), FIRST_DAY + days, model=model, data_delay=delay, horizon_days=2)
    assert (result.quantiles[1] > result.quantiles[0]).all()
    if days <= 8:
        assert result.model == "simple"
        assert any("simple" in note for note in result.notes) == (model != "simple")
    elif days == 15:
        assert result.model == model


def test_meters_that_never_report_together_get_a_forecast(forecast):
    place = town(10, meters=48)
    place.kwh[np.arange(place.kwh.shape[1]) % 48 != np.arange(48)[:, None]] = np.nan
    assert forecast(place, FIRST_DAY + 10).load[0].sum() == pytest.approx(town(1, 48).kwh.sum(), rel=0.5)


@pytest.mark.parametrize("model", ["auto", "kwf"])
@pytest.mark.parametrize("outage", [(-30, 12), (-3, 3), (-2, 1), (-58, 30)])
def test_an_outage_of_every_meter_is_no_change_in_load(forecast, model, outage):
    place = town()
    place.kwh[:, place.columns(DAY + outage[0], outage[1])] = np.nan
    assert wape(forecast(place, model=model).load[0], place.total(DAY)) < 0.045


def test_joiners_leavers_and_late_meters_are_no_change_in_load(forecast):
    place = town(meters=60)
    truth = place.kwh[10:, place.columns(DAY)].sum(axis=0)
    place.kwh[:10, place.columns(DAY - 20, 30)] = np.nan
    place.kwh[10:30, place.columns(FIRST_DAY, 54)] = np.nan
    place.kwh[30:45, place.columns(DAY - 2, 2)] = np.nan
    result = forecast(place)
    assert result.meters[0] == 50
    assert wape(result.load[0], truth) < 0.05


@models
@pytest.mark.parametrize("kwh", [39, -39, 1e7])
@pytest.mark.parametrize("hours", [1, 9])
@pytest.mark.parametrize("back", [1, 7])
def test_absurd_readings_hardly_move_a_forecast(forecast, model, kwh, hours, back):
    place = town()
    clean, end = forecast(place, model=model), place.columns(DAY - back).stop
    place.kwh[0, end - hours : end] = kwh
    result = forecast(place, model=model)
    assert wape(result.load[1], clean.load[1]) < 0.05
    assert wape(result.quantiles[:, 1], clean.quantiles[:, 1]) < 0.08


@pytest.mark.parametrize("factor", [0.2, 4])
def test_a_real_change_of_level_is_followed(forecast, factor):
    place = town()
    place.kwh[:, place.columns(DAY - 6, 10)] *= factor
    assert wape(forecast(place).load[0], place.total(DAY)) < 0.2


@pytest.mark.parametrize("model", ["auto", "kwf"])
def test_net_load_goes_below_zero_and_other_load_does_not(forecast, model):
    place = town()
    place.kwh[::2] -= 2 * np.maximum(np.sin((np.arange(place.kwh.shape[1]) % 24 - 6) * np.pi / 12), 0)
    result = forecast(place, model=model)
    assert result.load[1].min() < -20
    assert result.quantiles[:, 2].min() >= 0
    assert wape(result.load[0], place.total(DAY)) < 0.1


@models
@pytest.mark.parametrize("level", [0, 0.25])
@pytest.mark.parametrize("flat", [slice(None), slice(None, None, 2)])
def test_flat_load_is_forecast_as_flat(forecast, model, level, flat):
    place = town()
    place.kwh[flat] = level
    np.testing.assert_allclose(forecast(place, model=model).load[1], 15 * level, atol=1e-3)


@pytest.mark.parametrize("factor", [1e-4, 30])
def test_the_unit_plays_no_part(forecast, factor):
    place = town()
    before = forecast(place)
    place.kwh *= factor
    np.testing.assert_allclose(forecast(place).quantiles, factor * before.quantiles, rtol=2e-3)


@pytest.mark.parametrize("model", ["auto", "kwf"])
def test_public_and_own_holidays_run_like_days_of_rest(forecast, model):
    good_friday = day_number(date(2024, 3, 29))
    place = town(84, off=[good_friday])
    unaware, public, own = (
        wape(forecast(place, good_friday, model=model, **more).load[0], place.total(good_friday))
        for more in ({}, {"holidays": "GB-ENG"}, {"extra_holidays": ["2024-03-29"]})
    )
    # The priors, from real holidays, go about 70% of the way to a Sunday. The town goes all the way.
    assert max(public, own) < 0.075 < 0.12 < unaware


@pytest.mark.parametrize(
    ("issue", "delay", "hours"), [(None, "0h", 0), ("10:00", "10h", 24), ("10:00", "2h", 16)]
)
def test_nothing_from_the_origin_on_is_used(forecast, issue, delay, hours):
    place = town()
    before = forecast(place, issue_time=issue, data_delay=delay)
    assert before.origin == place.clock.midnight(DAY) - hours
    assert wape(before.load[0], place.total(DAY)) < 0.045
    place.kwh[:, before.origin - place.first :] *= 3
    np.testing.assert_array_equal(forecast(place, issue_time=issue, data_delay=delay).load, before.load)
    place.kwh[:, before.origin - place.first - 1] *= 1.2
    assert (forecast(place, issue_time=issue, data_delay=delay).load != before.load).any()


def test_the_due_day_follows_the_schedule(make_store):
    place = town(83)
    store, stop = place.store(make_store), place.first_day + 83
    assert day_date(stop) == date(2024, 3, 31)
    assert (
        due_day(Forecaster(store, ForecastSettings()).exogenous.schedule, place.readings.span.stop - 1)
        == stop
    )
    morning = Forecaster(store, ForecastSettings(issue_time="10:00", data_delay="10h"))
    assert due_day(morning.exogenous.schedule, place.readings.span.stop - 1) == stop + 1
    assert morning.origin(stop + 1) == place.clock.midnight(stop)


def test_a_kept_forecaster_agrees_with_a_fresh_one(make_store):
    place = town()
    place.kwh[0, place.columns(DAY - 12, 20)] = np.nan
    store, readings = place.store(make_store, weather=True), place.readings
    kept = Forecaster(store, ForecastSettings())
    for day in (DAY, DAY + 1, DAY + 4, DAY - 9):
        fresh = horizon(Forecaster(store, ForecastSettings()), readings, place.halves, day)
        np.testing.assert_allclose(
            horizon(kept, readings, place.halves, day).quantiles, fresh.quantiles, rtol=1e-6
        )


def test_no_active_meter_is_a_clear_error(forecast):
    with pytest.raises(NotEnoughDataError, match="No meter reported in the 14 days"):
        forecast(town(10), FIRST_DAY + 30)


def test_a_few_meters_are_not_published(forecast):
    with pytest.raises(NotEnoughDataError, match="4 meters reported"):
        forecast(town(meters=4))


def test_many_groups_each_get_their_own_forecast(make_store):
    place = town(20, meters=60)
    place.kwh *= np.arange(1, 61)[:, None] / 10
    alone = listed({meter: meter for meter in place.meters}, 1)
    result = horizon(
        Forecaster(place.store(make_store), ForecastSettings()), place.readings, alone, FIRST_DAY + 17
    )
    assert_sound(result)
    actual = place.kwh[:, place.columns(FIRST_DAY + 17)]
    assert max(map(wape, result.load[1:], actual)) < 0.3


@pytest.mark.parametrize("seed", range(24))
def test_wild_load_and_gaps_give_a_bounded_forecast(forecast, seed):
    random = np.random.default_rng(seed)
    days = int(random.choice([2, 11, 20, 45]))
    place = town(days, meters=10)
    shape = place.kwh.shape
    place.kwh[:] = random.lognormal(-2, 1, shape).clip(max=30) * (
        random.random(shape) < random.choice([0.002, 0.1, 1])
    )
    place.kwh *= random.choice([1, 1, -1], (10, 1)) if seed % 2 else 1
    place.kwh[:, 1:][:, random.random(shape[1] - 1) < random.choice([0, 0.1, 0.6])] = np.nan
    model, delay = random.choice(["auto", "auto", "kwf"]), random.choice(["0h", "5h", "1d"])
    # A meter of nothing but zeros would not count towards the size of a series.
    place.kwh += 1e-6
    result = forecast(place, FIRST_DAY + days, model=model, data_delay=delay, horizon_days=2)
    assert np.abs(result.load).max() <= 2 * np.nanmax(np.abs(place.kwh).sum(axis=0))


@pytest.mark.parametrize(
    "wrong",
    [
        {"model": "best"},
        {"quantiles": [95]},
        {"horizon_days": 8},
        {"issue_time": "25:00"},
        {"data_delay": "soon"},
        {"data_delay": "30d"},
        {"extra_holidays": ["24/12"]},
        {"location": (120, 0)},
    ],
)
def test_bad_settings_are_refused(wrong):
    with pytest.raises(SettingError):
        ForecastSettings(**wrong)


def test_a_note_about_some_days_of_a_horizon_names_them(make_store):
    place = town(45)
    forecaster = Forecaster(place.store(make_store, weather=True), ForecastSettings(horizon_days=2))
    forecast = horizon(forecaster, place.readings, place.halves, FIRST_DAY + 44)
    assert [note[:20] for note in forecast.notes] == ["2024-02-21: Observed", "2024-02-22: Made wit"]
