import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.api.cluster import describe_clusters
from loadkin.batch.archive.clusterings import cluster_names, read_clustering
from loadkin.batch.clustering import first_stage
from loadkin.batch.clustering.names import kind_of
from loadkin.batch.clustering.recluster import shortfall
from loadkin.errors import SettingError
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Panel
from loadkin.meters.weather import add_weather
from loadkin.settings.clustering import ClusterSettings
from tests.clustering.equipped import (
    CELSIUS,
    DAYS,
    FIRST_DAY,
    HOURS,
    after,
    by_week,
    car,
    equip,
    heaters,
    solar,
    town,
)
from tests.loads import LONDON, between


def equipped(count=120):
    panel = town(count)
    for first, load in ((0, solar), (8, car), (16, heaters)):
        equip(panel, range(first, first + 8), load)
    return panel


def kinds(clustering):
    return [kind_of(name) for name in clustering.frame()["name"]]


EQUIPPED = ["solar export"] * 8 + ["overnight charging"] * 8 + ["night heating"] * 8


@pytest.mark.parametrize(
    "settings",
    [{}, {"chunk_size": 60, "super_consumers": 25}, {"chunk_size": 60, "super_consumers": 25, "strategy": 2}],
    ids=str,
)
def test_small_kinds_get_clusters_of_their_own_and_are_named(settings):
    clustering = after(equipped(), 35, **settings)
    assert kinds(clustering) == EQUIPPED + ["evening peak"] * 96
    assert len(set(clustering.names)) == len(clustering.ids) <= 20


def test_a_water_heater_on_a_timer_is_kept_apart_from_storage_heaters():
    def water_heater(rng):
        return rng.uniform(3, 6) * (HOURS >= 0.5) * (rng.normal(4, 0.7, (DAYS, 1)) > HOURS)

    clustering = after(equip(equipped(), range(24, 32), water_heater), 35, clusters=5)
    assert kinds(clustering)[:32] == EQUIPPED + ["heavy night use"] * 8


def timed_car(rng):
    return 7.0 * (rng.random((DAYS, 1)) < 0.65) * (HOURS >= 0.5) * (rng.uniform(2, 5, (DAYS, 1)) > HOURS)


@pytest.mark.parametrize("celsius", [CELSIUS, None], ids=["temperatures", "none"])
def test_a_car_on_a_timer_stays_a_car_after_weeks_in_which_it_charged_every_night(celsius):
    last = by_week(equip(town(), range(12), timed_car), 9, celsius=celsius)[-1]
    assert kinds(last) == ["overnight charging"] * 12 + ["evening peak"] * 108
    assert last.frame()["changed_on"].is_null().all()


def test_heaters_at_the_start_of_their_season_are_not_taken_for_cars():
    def autumn_heaters(rng):
        hours = np.interp(np.arange(DAYS), [21, 24, 27, 28, 31, 34], [0, 4, 0, 0, 4, 0])[:, None]
        return rng.uniform(5, 8) * (hours > HOURS)

    panel = equip(equip(town(), range(8), car), range(8, 16), autumn_heaters)
    assert kinds(after(panel, 35, celsius=None))[:16] == ["overnight charging"] * 8 + ["heavy night use"] * 8


def test_a_solar_home_that_gains_a_car_is_named_for_both_and_dated():
    panel = equip(equip(equip(town(), range(20), solar), range(8), car), [8], car, 42)
    last = by_week(panel, 6, 10)[-1]
    assert kinds(last)[:20] == ["solar export and charging"] * 9 + ["solar export"] * 11
    assert last.frame().drop_nulls("changed_on")["meter_id"].to_list() == ["M0008"]


def test_a_cluster_is_not_named_for_the_export_of_a_few_of_its_homes():
    panel = equip(town(5), range(2), lambda rng: 3 * solar(rng))
    assert "export" not in after(panel, 35).names[0]


def test_clusters_that_gaps_keep_provisional_say_so():
    panel = equipped()
    panel.kwh[np.random.default_rng(0).random(panel.kwh.shape) < 0.3] = np.nan
    assert "provisional, as 100% of the meters have no features" in after(panel, 35).note
    assert after(town(), 5).note is None


def test_medoids_from_a_sample_place_every_meter_and_keep_it_there(monkeypatch):
    monkeypatch.setattr(first_stage, "_LEAST_SAMPLE", 60)
    monkeypatch.setattr(first_stage, "_SAMPLED_PER_GROUP", 1)
    before, later = by_week(equipped(), 5, 6, min_cluster_size=4)
    assert kinds(before) == kinds(later) == EQUIPPED + ["evening peak"] * 96
    assert later.moved.sum() <= 3


def test_night_load_is_not_called_heating_without_temperatures():
    assert set(kinds(after(equipped(), 35, celsius=None))[16:24]) == {"heavy night use"}


def test_large_buildings_are_not_taken_for_homes_with_cars():
    panel = town(40)
    panel.kwh[:] *= 300
    assert set(kinds(after(panel, 35))) == {"evening peak"}


def test_many_clusters_of_one_kind_still_differ_in_name():
    assert len(set(after(town(200), 28, clusters=30, min_cluster_size=1).names)) == 30


def test_unchanged_homes_stay_and_so_do_the_count_and_the_names():
    weeks = by_week(equipped(), last=9)
    assert max(week.moved.mean() for week in weeks) <= 0.02
    assert all(week.names == weeks[0].names for week in weeks)
    assert weeks[-1].frame()["changed_on"].is_null().all()


@pytest.mark.parametrize("settings", [{}, {"clusters": 5}], ids=str)
def test_a_kind_that_is_new_to_the_population_gets_a_cluster_and_a_date(settings):
    panel = equip(equip(town(), range(8), solar, 42), range(8, 16), car, 42)
    last = by_week(panel, 6, 10, **settings)[-1]
    assert kinds(last) == EQUIPPED[:16] + ["evening peak"] * 104
    assert len(last.ids) == settings.get("clusters", 7)
    dates = last.frame()["changed_on"]
    assert dates[:16].is_between(day_date(FIRST_DAY + 43), day_date(FIRST_DAY + 70)).all()
    assert (dates[:16].null_count(), dates[16:].null_count()) == (0, 104)


def test_one_home_that_gains_a_car_joins_the_others():
    last = by_week(equip(equipped(), [50], car, 42), 6, 10)[-1]
    assert last.frame().drop_nulls("changed_on").select("meter_id", "name").rows() == [
        ("M0050", "overnight charging")
    ]


def test_heaters_that_are_out_of_season_keep_their_cluster():
    panel = equipped()
    panel.kwh[16:24, 48 * 35 :] = town().kwh[16:24, 48 * 35 :]
    assert {name.split()[0] for name in kinds(after(panel, 84))[16:24]} <= {"night", "heavy"}


def test_the_clusters_hold_while_most_homes_are_silent():
    panel = equipped()
    panel.kwh[np.arange(120) % 5 > 0, 48 * 35 : 48 * 63] = np.nan
    first, *others = by_week(panel, 5)
    for week in others:
        assert week.frame()["cluster"].eq(first.frame()["cluster"]).mean() >= 0.98
        assert len(week.ids) == len(first.ids)
    assert "stay as they were" in others[2].note
    assert others[-1].note is None


def test_a_newcomer_that_was_placed_by_its_shape_has_not_changed_kind():
    panel = equip(equipped(), [50], car)
    panel.kwh[50, : 48 * 33] = np.nan
    first, *_, last = by_week(panel, 5, 8)
    assert first.frame()["placed_without_features"][50]
    assert last.frame().select("name", "changed_on").row(50) == ("overnight charging", None)


def test_a_faulty_meter_does_not_change_its_kind_or_traits():
    panel = equipped()
    panel.kwh[60, 48 * 30 :: 48] = 16777.215
    home = after(panel, 35).frame().row(60, named=True)
    assert (kind_of(home["name"]), home["peak_kw"] < 10) == ("evening peak", True)


def test_the_command_describes_the_clusters_and_the_store_keeps_it(cli, make_store, tmp_path):
    store, panel = make_store(), equipped()
    store.readings.append([between(panel, panel.first, panel.first + 35 * 48).runs(0)])
    noons = [LONDON.time(LONDON.midnight(day) + 24) for day in CELSIUS]
    add_weather(store, pl.DataFrame({"timestamp": noons, "celsius": list(CELSIUS.values())}))
    files = tmp_path / "homes.parquet", tmp_path / "clusters.parquet"
    cli("cluster", "--store", store.location, "--out", files[0], "--describe", files[1])
    homes, clusters = map(pl.read_parquet, files)
    assert homes.equals(read_clustering(store).frame())
    assert clusters.equals(describe_clusters(store))
    assert clusters.columns[:3] == ["cluster", "name", "meters"]
    assert dict(clusters["cluster", "name"].rows()) == cluster_names(store)
    assert clusters["meters"].sum() == 120
    assert clusters.filter(name="night heating")["kwh_per_degree"].item() == pytest.approx(2.2, rel=0.25)
    assert (
        "a file of its own"
        in cli("cluster", "--store", store.location, "--out", files[0], "--describe", files[0]).err
    )


def test_traits_are_what_the_readings_say():
    panel = equipped()
    recent = panel.kwh[:, 48 * 7 : 48 * 35].reshape(120, 28, 48).astype(np.float64)
    expected = {
        "daily_kwh": recent.sum(axis=(1, 2)) / 28,
        "peak_kw": 2 * recent.max(axis=(1, 2)),
        "night_share": recent.clip(0)[:, :, :14].sum(axis=(1, 2)) / recent.clip(0).sum(axis=(1, 2)),
        "export_kwh": (-recent).clip(0).sum(axis=(1, 2)) / 28,
    }
    homes = after(panel, 35).frame()
    for name, values in expected.items():
        np.testing.assert_allclose(homes[name], values, rtol=1e-3, atol=1e-3)
    assert homes["kwh_per_hot_degree"].is_null().all()


def test_heating_and_cooling_are_told_apart():
    celsius = dict(enumerate(np.linspace(2, 30, 84) + 3 * np.sin(np.arange(84)), FIRST_DAY))
    degrees, panel = np.repeat(list(celsius.values()), 48), town(30)
    added = np.outer(np.arange(30) < 10, 3 * (15.5 - degrees).clip(0)) + np.outer(
        np.arange(30) >= 20, 2.5 * (degrees - 20).clip(0)
    )
    homes = after(
        Panel(panel.meters, panel.first, panel.kwh + (added / 48).astype("f4")), 84, celsius=celsius
    ).frame()
    np.testing.assert_allclose(homes["kwh_per_degree"], np.repeat([3, 0, 0], 10), atol=0.15)
    np.testing.assert_allclose(homes["kwh_per_hot_degree"], np.repeat([0, 0, 2.5], 10), atol=0.15)
    assert [kind_of(name) for name in homes["name"][::10]] == [
        "electric heating",
        "evening peak",
        "air conditioning",
    ]


def test_the_first_reclustering_of_a_released_store_starts_afresh_and_says_so(tmp_path, caplog):
    shutil.unpack_archive(Path(__file__).parents[1] / "store/formats/1.zip", tmp_path)
    assert describe_clusters(tmp_path / "store")["name"].str.starts_with("cluster ").all()
    first = loadkin.cluster(tmp_path / "store")
    assert caplog.text.count("starts afresh") == 1
    assert first["changed_on"].is_null().all()
    assert loadkin.cluster(tmp_path / "store")["cluster"].equals(first["cluster"])
    assert caplog.text.count("starts afresh") == 1


def test_a_slow_charger_is_a_car_and_an_oven_is_not():
    def on_some_days(first, stop):
        return lambda rng: 3.6 * (rng.random((DAYS, 1)) < 0.35) * (first <= HOURS) * (stop > HOURS)

    panel = equip(equip(town(), range(8), on_some_days(17, 22)), range(8, 16), on_some_days(17, 18.5))
    assert kinds(after(panel, 35)) == ["day or evening charging"] * 8 + ["evening peak"] * 112


@pytest.mark.parametrize(
    "option", [{"energies": "logit"}, {"screening": False}, {"blocks": "whole"}], ids=str
)
def test_an_option_of_the_authors_energies_asks_for_them(option):
    alone, spelt_out = (after(equipped(), 35, **option, **more) for more in ({}, {"features": "wavelets"}))
    assert alone.compared == "wavelets"
    assert (alone.labels == spelt_out.labels).all()


def test_an_option_that_the_features_have_no_use_for_is_said():
    clustering = after(town(30), 28)
    assert shortfall(clustering, ClusterSettings(features="both", energies="absolute")) is None
    for features in ("load", "profiles"):
        said = shortfall(clustering, ClusterSettings(features=features, energies="absolute"))
        assert said == f"--energies has no effect with --features {features}."


def test_an_option_that_has_no_effect_does_not_start_afresh():
    panel = town(30)
    assert after(panel, 28, after(panel, 28), features="load", energies="absolute").note is None


def test_another_method_starts_afresh_and_says_so():
    panel = equipped()
    first = after(panel, 35, features="wavelets")
    assert after(panel, 35, first, energies="logit").note is None
    changed = after(panel, 35, first, energies="absolute", method="pam")
    assert "another --method and --energies" in changed.note
    fresh = after(panel, 35, energies="absolute", method="pam")
    assert len({*zip(changed.labels, fresh.labels, strict=True)}) == len(fresh.ids)


def test_another_number_of_clusters_dates_no_change_of_kind():
    few = after(equipped(), 35, clusters=2)
    more = after(equipped(), 42, few, clusters=6)
    assert kinds(more)[:24] == EQUIPPED != kinds(few)[:24]
    assert more.frame()["changed_on"].is_null().all()


def test_unknown_features_are_refused():
    with pytest.raises(SettingError, match="--features must be one of load, wavelets, profiles, both, not"):
        ClusterSettings(features="wavelet")
