from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, cohen_kappa_score

from loadkin.batch.features.rolling import Window, panel_features
from loadkin.batch.population.recent import unit_shapes
from loadkin.batch.segments import segment as segmenting
from loadkin.batch.segments.frameworks import FRAMEWORKS, fit_frameworks
from loadkin.batch.segments.homes import homes_in
from loadkin.batch.segments.periods import periods_of
from loadkin.batch.segments.segment import segment
from loadkin.batch.segments.validation import Validation, split_profiles
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import Clock
from loadkin.meters.panel import PanelReadings
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.profiles import ProfileSettings

QUICK = ProfileSettings(trials=10, most_clusters=3, clusters=7)
MONDAY = 20_094  # 6 January 2025, where a simulation starts.


def recovery(result, planted):
    both = result.labels.join(planted, "meter_id")
    return adjusted_rand_score(both["archetype"], both["cluster"])


@pytest.mark.parametrize(("start", "interval"), [("2025-01-06", "30min"), ("2025-06-02", "1h")])
def test_planted_archetypes_are_recovered_without_being_told_how_many(simulated, start, interval):
    readings, planted = simulated(400, 56, start=start, interval=interval)
    result, _ = segment(readings, ProfileSettings(trials=10))
    assert result.segments.height == 7
    assert recovery(result, planted) >= 0.9
    assert result.segments["description"].str.starts_with("night peak").sum() == 1


def test_profiles_are_the_agents_medians_across_a_clock_change(simulated):
    readings, _ = simulated(20, 28, start="2025-03-17", gaps=False)
    stop = readings.clock.day_of(readings.span.stop)
    homes = homes_in(readings.panel, periods_of(range(stop - 28, stop), readings.clock, None, QUICK), 7)
    features = panel_features(readings.panel, readings.clock, Window(stop - 28, stop, 28), ClusterSettings())
    np.testing.assert_array_equal(homes.medians, features.medians)
    np.testing.assert_allclose(np.linalg.norm(homes.shapes, axis=1), 1, rtol=1e-6)


def test_validation_agrees_with_a_naive_count(simulated):
    readings, _ = simulated(60, 12, gaps=False)
    readings.panel.kwh[0, 48::48] = np.nan
    periods = periods_of(range(MONDAY, MONDAY + 12), readings.clock, None, QUICK)
    homes = homes_in(readings.panel, periods, 7)
    frameworks = fit_frameworks(homes.shapes, QUICK, {}, gaps=False).frameworks
    validation = Validation(frameworks, periods, trials=50, seed=3)
    rates = validation.add(homes, np.stack([each.partition.labels for each in frameworks], axis=1))

    parts = split_profiles(homes, slice(None), periods, np.repeat([2, 3], 50), 3)
    for index, framework in enumerate(frameworks):
        points = unit_shapes(parts.reshape(-1, 48)) @ framework.axes
        landed = np.linalg.norm(points[:, None] - framework.centres, axis=2).argmin(axis=1).reshape(60, 250)
        own = np.broadcast_to(framework.partition.labels[:, None], landed.shape)
        np.testing.assert_allclose(rates[:, index], (landed == own).mean(axis=1), atol=0.005)
        for score, span in zip(validation.scores(index), (np.s_[:, :100], np.s_[:, 100:]), strict=True):
            assert score.match == pytest.approx((landed == own)[span].mean(), abs=1e-3)
            assert score.match < 1
            kappa = cohen_kappa_score(own[span].ravel(), landed[span].ravel())
            assert score.corrected == pytest.approx(kappa, abs=1e-3)


def test_clusters_that_ignore_daily_shape_score_near_chance(simulated):
    readings, planted = simulated(400, 14)
    arbitrary = {meter: 10 * (row % 2) for row, meter in enumerate(planted["meter_id"][5:])}
    result, _ = segment(readings, QUICK, two_stage=lambda _: arbitrary)
    assert result.validation["framework"].unique(maintain_order=True).to_list() == [*FRAMEWORKS, "two-stage"]
    assert result.validation.filter(framework="two-stage")["corrected_percent"].abs().max() < 15
    merit = result.validation.group_by("framework").agg(pl.mean("corrected_percent"))
    assert merit.sort("corrected_percent")["framework"][-1] == result.recommended


def test_unusable_meters_are_set_aside_and_counted(simulated):
    readings, planted = simulated(40, 21, gaps=False)
    kwh = readings.panel.kwh
    kwh[0], kwh[1], kwh[2, 48 * 6 :], kwh[3, 5::48], kwh[4] = 0, 0.2, np.nan, np.nan, 0
    kwh[4, 100] = 1
    result, _ = segment(readings, QUICK)
    reasons = ["empty", "flat", "short", "short", "flat"]
    assert result.set_aside.rows() == list(zip(planted["meter_id"], reasons, strict=False))
    assert result.labels["meter_id"].equals(planted["meter_id"][5:])
    assert all(count in str(result) for count in ("1 empty", "2 short", "2 flat"))


def test_too_few_households_or_days_get_a_clear_message(simulated):
    with pytest.raises(NotEnoughDataError, match="Too few households for 7 segments: 6 have"):
        segment(simulated(6, 14, gaps=False)[0], QUICK)
    with pytest.raises(NotEnoughDataError, match="needs 7 days"):
        segment(simulated(30, 4)[0], QUICK)
    with pytest.raises(NotEnoughDataError, match="0 of summer days"):
        segment(simulated(30, 14)[0], replace(QUICK, season="summer"))
    readings, _ = simulated(30, 14, gaps=False)
    readings.panel.kwh[2:] = readings.panel.kwh[1]
    with pytest.raises(NotEnoughDataError, match="only 2 different"):
        segment(readings, QUICK)
    assert sorted(segment(readings, ProfileSettings(trials=2))[0].segments["homes"]) == [5, 25]
    readings.panel.kwh[:] = 0.5
    with pytest.raises(NotEnoughDataError, match="30 flat"):
        segment(readings, QUICK)


@pytest.mark.parametrize(("meters", "clusters"), [(3, None), (8, 7), (12, None)])
def test_a_handful_of_homes_is_enough(simulated, meters, clusters):
    settings = ProfileSettings(trials=5, clusters=clusters, min_cluster_size=1)
    result, _ = segment(simulated(meters, 7, gaps=False)[0], settings)
    assert result.labels.height == meters
    assert result.validation["match_percent"].is_between(0, 100).all()


@pytest.mark.parametrize("framework", ["pca+kmeans", "fa+spectral", "pca+pam"])
def test_no_segment_shows_one_odd_home(simulated, framework):
    readings, _ = simulated(32, 14, gaps=False)
    readings.panel.kwh[0, 7::48] += 3
    settings = replace(QUICK, framework=framework, trials=1)
    result, lineage = segment(readings, settings)
    assert result.segments["homes"].min() >= 5
    assert "fewer than the 7 segments asked for" in str(result)
    assert segment(readings, settings, previous=lineage)[0].moved.is_empty()


def test_seasons_follow_the_hemisphere_and_holidays_are_weekend_days():
    def days(timezone, holidays=None, **settings):
        year = range(MONDAY - 5, MONDAY + 54)  # January and February.
        periods = periods_of(year, Clock(timezone, 30), holidays, ProfileSettings(**settings))
        return {period.name: len(period.slots) for period in periods}

    assert days("Europe/London", season="each") == {"winter days": 59}
    assert days("Australia/NSW", season="each", day_type="each") == {
        "summer weekdays": 43,
        "summer weekends": 16,
    }
    assert days("Europe/London", "GB-ENG", day_type="weekend") == {"all weekends": 17}


def test_side_by_side_profiles_see_a_difference_at_weekends_alone(simulated):
    readings, planted = simulated(120, 35, gaps=False)
    evening = readings.panel.take((planted["archetype"] == "evening").to_numpy())
    weekends = evening.kwh.reshape(-1, 5, 7, 48)[::2, :, 5:]
    weekends[:] = np.roll(weekends, 24, axis=-1)
    result, _ = segment(PanelReadings(readings.clock, evening), replace(QUICK, clusters=2, day_type="each"))
    assert adjusted_rand_score(np.arange(len(evening.meters)) % 2, result.labels["cluster"]) == 1
    assert result.centres["period"].unique().sort().to_list() == ["all weekdays", "all weekends"]


def test_homes_beyond_the_sample_join_the_nearest_segment(simulated, monkeypatch):
    monkeypatch.setattr(segmenting, "SAMPLE_HOMES", 250)
    readings, planted = simulated(600, 42)
    result, lineage = segment(readings, QUICK)
    assert result.labels.height + result.set_aside.height == 600
    assert recovery(result, planted) >= 0.9
    assert segment(readings, QUICK, previous=lineage)[0].moved.is_empty()


@pytest.mark.parametrize("framework", ["best", "fa+spectral", "pca+pam"])
def test_a_warm_start_moves_few_homes_and_unchanged_data_none(simulated, framework):
    readings, _ = simulated(250, 35)
    # More segments than archetypes, so that a fresh start would end somewhere else.
    settings = replace(QUICK, clusters=11, framework=framework)
    _, lineage = segment(readings.until(readings.span.stop - 7 * 48), settings)
    later, lineage = segment(readings, settings, previous=lineage)
    again, _ = segment(readings, settings, previous=lineage)
    assert 0 < later.moved.height < 50
    assert again.moved.is_empty()
    assert again.validation.equals(later.validation)


def test_ids_persist_when_the_number_of_segments_changes_and_are_never_reused(simulated):
    readings, _ = simulated(200, 28)
    ids, lineage = [], None
    for clusters in (7, 6, 7):
        settings = replace(QUICK, clusters=clusters, min_cluster_size=1)
        result, lineage = segment(readings, settings, previous=lineage)
        ids.append(set(result.segments["cluster"]))
    assert ids[1] < ids[0]
    assert ids[2] == ids[1] | {7}
