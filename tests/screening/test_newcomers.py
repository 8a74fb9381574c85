"""A meter with no past of its own is judged against the homes around it."""

import numpy as np
import pytest

from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import Screened
from tests.screening.homes import SEASONS, planted, set_aside, simulated, total

WRONG = {
    "Wh": lambda kwh: np.rint(1000 * kwh),
    "an error code": lambda kwh: np.full_like(kwh, 16777.215),
    "a register's total": lambda kwh: 3000 + np.abs(kwh).cumsum(axis=1),
}


def joining(readings, days, sends, meters=3, silent_days=1000):
    def plant(kwh, day):
        first = kwh.shape[1] - round(days * day)
        kwh[:meters, first:] = sends(kwh[:meters, first:])
        kwh[:meters, max(first - silent_days * day, 0) : first] = np.nan

    return planted(readings, plant)


@pytest.mark.parametrize("season", SEASONS)
@pytest.mark.parametrize("days", [1, 4.05, 20])
@pytest.mark.parametrize("fault", WRONG)
def test_new_meters_that_are_wrong_from_their_first_reading_count_as_homes(fault, days, season):
    clean = simulated(season)
    faulty, day = joining(clean, days, WRONG[fault]), clean.clock.slots_per_day
    assert total(faulty)[-day:].sum() == pytest.approx(total(clean)[-day:].sum(), rel=0.03)
    assert set_aside(faulty).shares()["scale"] == pytest.approx(0.01 * days / 42, rel=0.7)


@pytest.mark.parametrize("fault", WRONG)
def test_so_do_meters_that_come_back_wrong_after_a_silence(fault):
    faulty = joining(simulated(), 4, WRONG[fault], silent_days=20)
    assert total(faulty)[-48:].sum() == pytest.approx(total(simulated())[-48:].sum(), rel=0.03)


@pytest.mark.parametrize(
    "sends",
    [
        lambda kwh: 1000 * kwh + 0.25,
        lambda kwh: np.rint(200 + 40 * np.sin(np.arange(kwh.shape[1]) * np.pi / 24)),
    ],
    ids=["jagged, with fractions", "smooth, in whole kWh"],
)
def test_a_large_site_that_joins_homes_is_real(sends):
    joined = joining(simulated(), 4, sends)
    assert "scale" not in set_aside(joined).shares()
    assert any("new meters (3)" in note for note in read_recent(Screened(joined), joined.span.stop).notes)


def test_a_site_in_whole_kwh_is_real_among_sites_and_from_the_first_day_of_a_store():
    sites = planted(simulated(), lambda kwh, _: np.copyto(kwh, WRONG["Wh"](kwh)))
    for readings in joining(sites, 4, lambda kwh: kwh), joining(simulated(), 42, WRONG["Wh"]):
        findings = Screened(readings).findings(readings.span.start, readings.span.stop)
        assert not set(findings.filter(reason="scale")["meter_id"]) & set(readings.panel.meters[:3])


@pytest.mark.parametrize("fault", WRONG)
def test_the_verdicts_do_not_depend_on_what_is_asked_for(fault):
    faulty = joining(simulated(), 4.05, WRONG[fault])
    whole, stop = set_aside(faulty), faulty.span.stop
    by_day = Screened(faulty)
    for day in range(6):
        by_day.set_aside(stop - 48 * (day + 1), stop - 48 * day)
    assert by_day.set_aside(faulty.span.start, stop).shares() == pytest.approx(whole.shares())
