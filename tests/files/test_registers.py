import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadkin import ReadSettings, export, import_readings
from loadkin.meters.clock import Clock
from loadkin.meters.registers import energy_between

CLOCK = Clock("UTC", 30)


def energy(totals, wraps_at=np.nan):
    return energy_between(np.array([totals], float), np.array([wraps_at], float), CLOCK)[0]


def sound(scale, seed=0, length=300):
    kwh = scale * np.random.default_rng(seed).gamma(2, 0.2, length)
    return kwh, 18_000 * scale + np.r_[0, kwh.cumsum()]


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize(
    ("first", "stop", "change", "lost"),
    [
        (100, 101, lambda totals: 0 * totals, 2),
        (100, 110, lambda totals: 0 * totals, 11),
        (50, 250, lambda totals: 0 * totals, 201),
        (0, 5, lambda totals: 0 * totals, 5),
        (100, 101, lambda totals: totals * 10, 2),
        (100, 101, lambda totals: totals * 1.0005, 3),
        (100, 101, lambda totals: totals * 0.9995, 2),
        (100, 101, lambda totals: totals * np.nan, 2),
        (100, 301, lambda totals: totals - totals[0], 1),
        (100, 301, lambda totals: totals + totals[0], 1),
    ],
    ids=[
        "zero",
        "zeros",
        "days-of-zeros",
        "zeros-first",
        "stray",
        "high",
        "low",
        "gap",
        "swap-down",
        "swap-up",
    ],
)
def test_a_fault_costs_only_the_intervals_it_touches(scale, wraps, first, stop, change, lost):
    kwh, totals = sound(scale)
    totals[first:stop] = change(totals[first:stop])
    found = energy(totals, 100_000 * scale if wraps else np.nan)
    known = ~np.isnan(found)
    np.testing.assert_allclose(found[known], kwh[known], rtol=1e-5)
    assert (~known).sum() <= lost


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_wrap_is_recovered_only_if_its_limit_is_known(scale):
    kwh, totals = sound(scale)
    limit = 18_050 * scale
    np.testing.assert_allclose(energy(totals % limit, limit), kwh, rtol=1e-5)
    assert np.isnan(energy(totals % limit)).sum() == 1


def test_a_swap_near_the_top_of_the_dial_is_no_wrap():
    assert np.isnan(energy([99_984.0, 99_984.5, 99_985.0, 0.1, 0.6], 100_000)[2])


def test_an_idle_meter_uses_nothing():
    assert energy([5.0, 5.0, 5.0]).tolist() == [0, 0]


@given(st.integers(0, 10**6), st.sampled_from([1, 1000]))
def test_a_day_either_side_is_all_that_matters(seed, scale):
    random = np.random.default_rng(seed)
    _, totals = sound(scale, seed)
    places = random.choice(len(totals), 12)
    totals[places] *= random.choice([0, 0.999, 1.002, 3, np.nan], 12)
    whole, part = energy(totals, 1e5 * scale), energy(totals[100 - 48 : 200 + 49], 1e5 * scale)
    np.testing.assert_array_equal(part[48:-48], whole[100:200])


def test_a_later_file_joins_on_to_a_stored_register(make_store, file):
    store = make_store()
    for time, total in ("00:00", 5_000_000), ("01:00", 5_000_750), ("00:30", 5_000_250):
        import_readings(
            file(f"meter,time,wh\nA,2024-02-13 {time},{total}"), store, ReadSettings(cumulative=True)
        )
    assert export(store)["kwh"].to_list() == [0.25, 0.5]


def test_import_and_export_registers_are_netted(file, load):
    rows = "".join(
        f"A,2024-02-13 {at},{i},{e}\n" for at, i, e in [("0:00", 50, 0), ("0:30", 51, 0), ("1:00", 51, 2)]
    )
    assert load(file(f"meter,time,import_kwh,export_kwh\n{rows}"), cumulative=True) == {
        "A": {"13 00:00": 1, "13 00:30": -2}
    }


def test_the_account_counts_jumps(file, account):
    totals = (f"A,2024-02-13 0{hour}:00,{total}\n" for hour, total in enumerate([900, 901, 3, 4]))
    told = account(file("meter,time,kwh\n" + "".join(totals)), cumulative=True)
    assert (told.jumps, told.kwh) == (1, 2)
