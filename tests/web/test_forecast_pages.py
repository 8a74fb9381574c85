"""What the pages say of runs, their series and their clusters."""

import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.meters.clock import day_date, day_number
from loadkin.web.display.wording import amount, amounts_between, number, percent, short_date
from tests.loads import LONDON, MONDAY
from tests.runs.archive import THREE, forecast_days
from tests.service.broker import wait_for
from tests.web.stores import add, content, homes, serving

SIMPLE = loadkin.ForecastSettings(model="simple")


def test_the_front_page_says_first_whether_to_trust_the_forecast(make_store):
    today = day_number(datetime.now(LONDON.zone).date())
    sound, poor, panel = make_store(), make_store(), homes(60, 21, first_day=today - 21)
    add(sound, panel)
    panel.kwh[:30, -48:] = np.nan
    panel.kwh[30:40, -3 * 48 :] *= 1000
    add(poor, panel)
    texts = []
    for store in (sound, poor):
        forecast_days(store, [today])
        with serving(store) as site:
            texts.append(site.page("/").words.partition("Energy for the day")[0])
    assert "This forecast rests on sound readings Age of its data" in texts[0]
    assert "Meters reported 100.0%" in texts[0]
    assert "Use this forecast with care Only 50% of the meters had reported." in texts[1]
    assert f"Set aside {percent(loadkin.forecasts(poor)['set_aside_share'][0], 2)}" in texts[1]


def test_load_for_meters_that_never_reported_is_a_doubt(make_store):
    store = make_store()
    add(store, homes(30, 21))
    loadkin.register_meters(pl.DataFrame({"meter_id": [f"joiner {n}" for n in range(10)]}), store)
    loadkin.forecast(store, SIMPLE)
    with serving(store) as site:
        assert re.search(
            r"with care 2\d% of the load is for meters that were silent", site.page("/day").words
        )


def test_last_weeks_load_is_compared_on_the_days_that_have_it(make_store):
    store = make_store()
    add(store, homes(30, 9))
    forecast_days(store, range(MONDAY + 6, MONDAY + 8))
    wape = loadkin.forecast_scores(store).filter(series="total")["wape"][-1]
    with serving(store) as site:
        text = site.page("/accuracy").words
    assert f"on the 1 day with a week before, when the forecast's was {wape:.2f}%" in text


def test_both_ends_of_a_band_have_one_unit():
    assert amounts_between(1865.1, 2170, "Wh") == "1.87 to 2.17 MWh"


def test_an_old_forecast_is_marked_and_its_error_has_dates(make_store):
    store = make_store()
    add(store, homes(30, 45))
    forecast_days(store, [MONDAY + 14, MONDAY + 45])
    with serving(store) as site:
        text = site.page("/").words
    assert "This forecast is out of date" in text
    assert re.search(r"Error, 18 Mar 2024 [\d.]+% WAPE of 1 day", text)


def test_a_day_has_its_runs_load_quantiles_causes_and_weather(grid_site, grid):
    scored, later = loadkin.forecasts(grid, line="grid", day="2024-03-23")["run"]
    first = grid_site.page("/day?line=grid&date=2024-03-23&series=feeder=F01")
    assert (
        f'Feeder F01, 5 meters. Run {scored} of the line "grid", which is the one that is scored'
        in first.words
    )
    text = grid_site.page(first.link(f"Run {later}", "Runs for this day")).words
    run, own = loadkin.read_run(grid, later), pl.col("series") == "feeder=F01"
    row = run.rows.filter(own).row(0, named=True)
    readings = homes(300, 20).kwh[5:10, 19 * 48 :]
    values = [
        row["forecast"],
        readings[:, 0].sum(),
        *(row[name] for name in ("q02.5", "q10", "q90", "q97.5")),
    ]
    assert "q02.5 q10 q90 q97.5 00:00 GMT " + " ".join(number(2 * kwh) for kwh in values) in text
    assert f"Actual energy {amount(readings.sum(), 'Wh')} 0.0% estimated" in text
    assert f"in the last weeks {amount(run.explanation.filter(own)['usual'].sum(), 'Wh')}" in text
    assert "Temperature Observed" in text
    assert "Nothing was set aside" in text


def test_the_worst_day_is_named_and_a_day_that_was_not_measured_is_not_scored(make_store):
    store, panel = make_store(), homes(60, 24)
    panel.kwh[4:, 19 * 48 : 20 * 48] = np.nan
    panel.kwh[:, 21 * 48 : 22 * 48] *= 1.2
    panel.kwh[5, 21 * 48 + 3] = 16777
    add(store, panel)
    forecast_days(store, range(MONDAY + 17, MONDAY + 24))
    scores = loadkin.forecast_scores(store).filter(series="total")
    worst = scores.top_k(1, by="wape").row(0, named=True)
    with serving(store) as site:
        page = site.page("/accuracy")
        assert f"Worst day {short_date(worst['day'])} WAPE {worst['wape']:.1f}%" in page.words
        assert "too little of the load was measured: 23 Mar 2024" in page.words
        assert f"Error (WAPE) {worst['wape']:.2f}%" in site.page(page.link(short_date(worst["day"]))).words
        assert "not scored" in site.page("/day?date=2024-03-23").words
        assert re.search(r"Spikes or error codes .* M0005", site.page("/day?date=2024-03-25").words)


def test_the_line_and_the_level_survive_every_link(grid_site):
    for path in ("/", "/day", "/accuracy", "/overloads", "/feed"):
        page = grid_site.page(f"{path}?line=grid&level=feeder").text
        links = re.findall(r'href="\./(?!download|openapi)([^"]*)', page)
        assert links
        assert [link for link in links if "line=grid" not in link or "level=feeder" not in link] == []
    first = grid_site.page("/?line=grid&level=feeder")
    assert re.findall(r"Feeder F(\d+) 5 ", grid_site.page(first.link("Next")).words) == [
        str(n) for n in range(50, 60)
    ]
    assert "Feeder F57 5 meters" in grid_site.page("/?line=grid&level=feeder&find=f57").words


def test_a_series_far_down_a_long_list_is_scored(grid, monkeypatch):
    for module in ("views.live", "sections.choosing", "downloads", "json_routes.runs"):
        monkeypatch.setattr(f"loadkin.web.{module}.FIRST_SERIES", 10)
    scores = loadkin.forecast_scores(grid, line="grid").filter(series="feeder=F59")
    with serving(grid) as site:
        page = site.page("/accuracy?line=grid&series=feeder=F59")
        assert "Feeder F59, over 3 days" in page.words
        np.testing.assert_allclose(100 * site.get(page.link("Download CSV")).table["wape"], scores["wape"])
        assert site.get("/download/accuracy.csv?line=grid").status == 400
        assert site.get("/v1/accuracy?line=grid").json["series_left_out"] == 54


def test_feeders_are_ranked_by_the_risk_of_overload(grid_site):
    page = grid_site.page("/overloads?line=grid")
    assert set(re.findall(r"Feeder (F\d+) [12] ", page.words)) == {"F03", "F07"}
    chances = grid_site.get(page.link("Download CSV")).table["overload_chance"]
    assert (len(chances), chances.is_sorted(descending=True)) == (60, True)
    assert "Chance of overload" in grid_site.page(page.link("Feeder F03")).words
    assert "has no ratings" in grid_site.page("/overloads").words


def test_an_exporting_series_has_a_change_in_kwh_and_both_peaks(grid_site):
    text = grid_site.page("/?line=grid&series=feeder=F07").words
    kwh = pl.DataFrame(grid_site.get("/v1/forecasts/latest?line=grid&series=feeder=F07").json["rows"])[
        "forecast"
    ]
    assert re.search(r"Net energy for the day \S+ kWh \S+ kWh on a week before", text)
    assert f"Import peak {amount(2 * kwh.max(), 'W')}" in text
    assert f"Export peak {amount(-2 * kwh.min(), 'W')}" in text
    clusters = grid_site.get("/v1/clusters").json["clusters"]
    for share in ("energy_share", "export_share"):
        assert round(sum(each[share] for each in clusters), 6) == 1


def test_groups_quantiles_and_a_week_are_shown_as_what_they_are(make_store):
    store, panel = make_store(), homes(30, 21)
    add(store, panel)
    groups = pl.DataFrame({"meter_id": panel.meters, "group": ["Nord", "Süd"] * 15})
    settings = replace(SIMPLE, horizon_days=7, quantiles=(0.05, 0.95))
    total = loadkin.forecast(store, settings, groups=groups).filter(series="total")["forecast"]
    with serving(store) as site:
        page = site.page("/")
        assert "Forecast for 7 days, 25 to 31 Mar 2024" in page.words
        assert f"Energy for 7 days {amount(total.sum(), 'Wh')}" in page.words
        assert f"Peak {amount(2 * total.max(), 'W')} on " in page.words
        assert "q05, q95" in page.words
        assert re.search(
            r"Each group They add up to the total\..* Nord 15 meters .* Süd 15 meters", page.words
        )
        last = site.page(page.link("Sunday 31 March 2024")).words
        assert f"Energy for the day {amount(total.tail(46).sum(), 'Wh')}" in last
        assert "day 7 of its horizon" in last
        assert "Readings up to 25 Mar 2024, 00:00 6 days before it begins" in last


def test_an_intraday_update_is_among_its_days_runs(make_store):
    store, panel = make_store(), homes(30, 22)
    panel.kwh[:, -24:] = np.nan
    add(store, panel)
    forecast_days(store, [MONDAY + 21])
    update = loadkin.forecast_run(store, SIMPLE, day=day_date(MONDAY + 21)).run
    with serving(store) as site:
        assert "Energy for the day" in site.page("/").words
        page = site.page("/day")
        assert "intraday update" in page.words
        assert "24 of 48 intervals" in page.words
        assert "Energy for the rest of the day" in site.page(page.link(f"Run {update.number}")).words
        assert "Update for Monday 25 March" in site.page("/?line=simple,+intraday").words


def test_each_page_says_which_clusters_it_shows(make_store):
    store, panel = make_store(), homes(60, 21)
    add(store, replace(panel, meters=panel.meters[:52], kwh=panel.kwh[np.argsort(np.arange(60) % 3)][:52]))
    forecast_days(store, [MONDAY + 20, MONDAY + 21])
    small = int((read_clustering(store).sizes < 16).sum())
    loadkin.cluster(store, replace(THREE, clusters=2, min_cluster_size=16))
    with serving(store) as site:
        for path in ("/", "/accuracy"):
            assert "clusters of version 1. The meters have been clustered again" in site.page(path).words
        assert f"they leave out {small} series of fewer than 16 meters" in site.page("/").words
        assert "The current forecast was made with version 1" in site.page("/clusters").words
        assert "version 2 of the clusters" in site.page("/households").words


def test_clusters_have_names_their_own_scales_and_the_segments_beside_them(make_store):
    store, panel = make_store(), homes(60, 21)
    panel.kwh[::3] *= 3
    add(store, panel)
    loadkin.cluster(store, THREE)
    with serving(store) as site:
        assert "no segments yet" in site.page("/clusters").words
        loadkin.profiles(store, loadkin.ProfileSettings(clusters=2, trials=2, most_clusters=3))
        wait_for(lambda: "Segments beside the clusters" in site.page("/clusters").words, "the segments")
        page = site.page("/clusters")
    clustering = read_clustering(store)
    for cluster, name in zip(clustering.ids, clustering.names, strict=True):
        assert f"Cluster {cluster}: {name}" in page.words
    scales = {tuple(re.findall(r'class="y">([^<]*)', tile)) for tile in content(page.text).split("<h3>")[1:]}
    assert len(scales) > 1
    assert "in none" not in page.words
    assert "WER Wavelet extended" in page.words
    assert "Super-consumer The summed load" in page.words
