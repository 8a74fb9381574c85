import csv
import io
import re
import threading
from dataclasses import replace
from html import unescape
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.meters.clock import Clock, day_date
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.store import Store
from loadkin.web.report import write_backtest_report, write_store_report
from tests.loads import LONDON, MONDAY
from tests.runs.archive import THREE, forecast_days
from tests.web.stores import AWKWARD, FORMULA, SCRIPT, add, drawn_whole, homes, serving, words

PAGES = ["/", "/day", "/accuracy", "/overloads", "/clusters", "/households", "/feed"]
SIMPLE = loadkin.ForecastSettings(model="simple")


@pytest.mark.parametrize(("served", "query"), [("site", ""), ("grid_site", "?line=grid&level=substation")])
def test_every_kind_of_link_leads_somewhere(request, served, query):
    site = request.getfixturevalue(served)
    pages = [site.page(page + query).text for page in PAGES]
    links = {unescape(link) for page in pages for link in re.findall(r'href="\.(/[^"#]*)', page)}
    kinds = {re.sub(r"\d+", "0", link): link for link in sorted(links)}
    assert len(kinds) > 20
    for link in kinds.values():
        answer = site.page(link)
        assert (answer.status, drawn_whole(answer.text)) == (200, True), link


def test_empty_pages_say_what_to_do(make_store):
    with serving(make_store()) as site:
        hints = [
            "loadkin forecast",
            "loadkin forecast",
            "loadkin backtest",
            "loadkin forecast",
            "loadkin cluster",
            "No meter has reported yet",
            "loadkin import",
        ]
        for page, hint in zip(PAGES, hints, strict=True):
            assert hint in words(site.page(page).text)
        assert site.get("/households?id=A").status == site.get("/download/forecast.csv").status == 404


def test_the_forecast_page_gives_the_day_and_its_energy(site):
    rows = pl.DataFrame(site.get("/v1/forecasts/latest").json["rows"])
    for series in ("total", "1"):
        text = words(site.page(f"/?series={series}").text)
        assert "Forecast for Monday 8 April 2024" in text
        assert f"Energy for the day {rows.filter(series=series)['forecast'].sum():,.0f} kWh" in text
    assert "The week to 31 Mar 2024" in words(site.page("/?until=2024-03-31").text)
    assert "The week to 28 Mar 2024" in words(site.page("/?until=0001-01-01").text)


@pytest.mark.parametrize(
    "name", ["clusters.csv", "feed.csv", "rejected.csv", f"readings.csv?id={quote(FORMULA)}"]
)
def test_no_download_holds_a_formula(site, name):
    answer = site.get(f"/download/{name}")
    cells = {cell for row in csv.reader(io.StringIO(answer.text)) for cell in row}
    assert answer.headers["Content-Disposition"].startswith("attachment")
    assert f"'{FORMULA}" in cells
    assert FORMULA not in cells


def test_a_population_that_shrinks_below_a_cluster_is_not_shown(make_store, tmp_path):
    store, panel = make_store(), homes(30, 42)
    panel.kwh[3:, 21 * 48 :] = np.nan
    left = {"meter_id": panel.meters[3:], "valid_to": str(day_date(MONDAY + 20))}
    loadkin.register_meters(pl.DataFrame(left), store)
    add(store, panel)
    forecast_days(store, [MONDAY + 20])
    groups = pl.DataFrame({"meter_id": panel.meters, "group": "all"})
    few = loadkin.forecast_run(store, SIMPLE, groups=groups, min_group_size=1).run
    loadkin.make_default(store, few.line)
    with serving(store) as site:
        assert site.get("/v1/forecasts/latest").status == 404
        assert site.get(f"/v1/forecasts/{day_date(few.day)}").status == 404
        assert "never shown" in words(site.page("/").text)
        assert pl.read_csv(site.get("/download/outcomes.csv").text.encode()).is_empty()


def lone(store):
    add(store, homes(6, 2, store.clock))
    forecast_days(store, [MONDAY + 1, MONDAY + 2], replace(THREE, clusters=1))


def exporting(store):
    panel = homes(30, 16, store.clock)
    panel.kwh[::3] *= -4
    add(store, panel)
    forecast_days(store, range(MONDAY + 14, MONDAY + 17))


def vacant(store):
    panel = homes(30, 16, store.clock)
    panel.kwh[:10] = 0
    panel.kwh[:, -2 * store.clock.slots_per_day :] = 0
    add(store, panel)
    forecast_days(store, range(MONDAY + 14, MONDAY + 17))


def one_reading(store):
    add(store, Panel(["M0000"], store.clock.midnight(MONDAY) + 3, np.ones((1, 1), np.float32)))


def wrong_clock(store):
    lone(store)
    add(store, Panel(["M0000"], store.clock.midnight(MONDAY + 9000), np.ones((1, 1), np.float32)))


def week_ahead(store):
    add(store, homes(30, 24, store.clock))
    loadkin.forecast(store, replace(SIMPLE, horizon_days=7, issue_time="10:00", quantiles=(0.975,)))


@pytest.mark.parametrize(
    ("fill", "clock"),
    [
        (lone, Clock("Asia/Kolkata", 60)),
        (exporting, Clock("Australia/Sydney", 5)),
        (vacant, Clock("America/New_York", 15)),
        (one_reading, LONDON),
        (wrong_clock, LONDON),
        (week_ahead, LONDON),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_unusual_stores_are_drawn(make_store, tmp_path, fill, clock):
    store = make_store(clock.timezone, f"{clock.minutes}min")
    fill(store)
    with serving(store) as site:
        for page in (*PAGES, "/households?id=M0000"):
            answer = site.page(page)
            assert (answer.status, drawn_whole(answer.text)) == (200, True), page
        assert site.get("/v1/meters/M0000").json["meter_id"] == "M0000"
        assert site.get("/v1/accuracy").json["days_to_score"] == 0
    write_store_report(store, tmp_path / "report.html")
    assert drawn_whole((tmp_path / "report.html").read_text("utf-8"))


def test_a_report_stands_alone_and_names_no_meter(store, tmp_path):
    write_store_report(store, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r"<h1>(\w+)", html) == ["Forecast", "Accuracy", "Clusters", "Readings"]
    assert all(
        target.startswith(("#", "data:")) for target in re.findall(r'(?:href|src|action)="([^"]*)', html)
    )
    assert not any(meter in words(html) for meter in [*AWKWARD, "M0020"])


def test_own_groups_stay_text_in_reports(make_store, tmp_path):
    store, panel, path = make_store(), homes(30, 21), tmp_path / "report.html"
    add(store, panel)
    groups = pl.DataFrame({"meter_id": panel.meters, "group": [SCRIPT, "b"] * 15})
    loadkin.forecast(store, SIMPLE, groups=groups)
    result = loadkin.backtest(
        store, day_date(MONDAY + 17), settings=replace(SIMPLE, horizon_days=2), groups=groups
    )
    for write in (
        lambda: write_store_report(store, path),
        lambda: write_backtest_report(result, LONDON, path),
    ):
        write()
        html = path.read_text("utf-8")
        assert SCRIPT in words(html)
        assert SCRIPT not in html
    assert f"Error (WAPE) {result.scores['wape'][0]:.2f}%" in words(html)


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/acuracy", 404, "no such page"),
        ("/?series=999", 404, "has no series '999'"),
        ("/accuracy?series=999", 404, "has no series '999'"),
        ("/feed?line=other", 404, "has no line 'other'"),
        ("/?level=feeder", 404, "has no level 'feeder'"),
        ("/households?cluster=abc", 400, "cluster must be a whole number, not 'abc'"),
        ("/households?cluster=999", 404, "has no cluster 999"),
        ("/?until=soon", 400, "'soon' is not a date"),
        ("/day?date=2020-01-01", 404, "no forecast to show for this day"),
        ("/day?date=9999-12-31", 404, "9999-12-31"),
        ("/day?date=2024-04-01&run=1", 404, "no run 1 for 2024-04-01"),
        ("/feed?meters=odd", 400, "meters must be 'behind'"),
        ("/feed?reason=odd", 404, "'odd'"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(site, path, status, said):
    answer = site.page(path)
    assert (answer.status, answer.headers["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert said in answer.words


def test_a_store_that_does_not_answer_gets_a_page(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.web.pages.frame._UNANSWERED_SECONDS", 0.01)
    back = threading.Event()
    with serving(make_store()) as site:
        monkeypatch.setattr("loadkin.web.views.live.Views._versions", lambda *_: back.wait(30))
        answer = site.get("/")
        back.set()
    assert (answer.status, "The store cannot be read" in answer.words) == (503, True)


def test_a_store_of_aggregates_lists_its_meters_and_is_not_told_to_cluster(tmp_path):
    store = Store.create(tmp_path / "store", "Europe/London", aggregates=True)
    add(store, homes(3, 14))
    loadkin.forecast(store, loadkin.ForecastSettings(model="simple"))
    with serving(store) as site:
        assert "they need no clusters" in site.page("/clusters").words
        assert "Meter M0002" in site.page(site.page("/households").link("M0002")).words
        assert "Each meter They add up to the total" in site.page("/").words


def damage(folder):
    for file in folder.rglob("*.parquet"):
        file.write_bytes(b"damaged")


def take_away(folder):
    folder.rename(folder.with_name("elsewhere"))


def test_damaged_readings_do_not_hide_a_stored_forecast(make_store):
    store = make_store()
    add(store, homes(30, 14))
    forecast_days(store, [MONDAY + 13, MONDAY + 14])
    damage(Path(store.location, "readings"))
    with serving(Store.open(store.location)) as site:
        page = site.page("/")
    assert page.status == 200
    assert "Actual load and errors are left out" in page.words
    assert "Energy for the day" in page.words


@pytest.mark.parametrize("fault", [damage, take_away])
def test_a_store_that_cannot_be_read_gets_a_page_without_its_paths(make_store, tmp_path, caplog, fault):
    store = make_store()
    add(store, homes(30, 14))
    forecast_days(store, [MONDAY + 14])
    with serving(Store.open(store.location)) as site:
        assert site.page("/").status == 200
        fault(Path(store.location))
        page, route = site.page("/"), site.get("/v1/forecasts/latest")
    assert (page.status, route.status) == (503, 503)
    assert "The store cannot be read" in page.words
    assert str(tmp_path) not in page.text + route.text
    assert str(tmp_path) in caplog.text


@pytest.mark.parametrize(
    ("typed", "found"), [(" M0020\t", ["M0020"]), ("m002", [f"M002{n}" for n in range(10)])]
)
def test_a_search_forgives_spaces_and_takes_part_of_an_id(site, typed, found):
    answer = site.page(f"/households?id={quote(typed)}")
    assert (answer.status, re.findall(r"M\d{4}", answer.words)) == (200, found)
    assert site.page("/households?id=nobody").status == 404


def test_a_backtests_report_says_how_it_was_made(make_store, tmp_path):
    store, path = make_store(), tmp_path / "report.html"
    add(store, homes(30, 21))
    settings = replace(SIMPLE, issue_time="10:00", data_delay="10h")
    result = loadkin.backtest(store, day_date(MONDAY + 18), settings=settings, clustering=THREE)
    write_backtest_report(result, LONDON, path)
    text = words(path.read_text("utf-8"))
    assert "Issue time 10:00 on the day before Data delay 10 h Meters 30" in text
    for series, name, meters in result.series.drop_nulls("name").select("series", "name", "meters").rows():
        assert f"Cluster {series}: {name} {meters} " in text
    assert "Pinball loss The error of the quantiles" in text


def test_a_report_may_not_overwrite_the_forecasts(cli, store, tmp_path):
    both = tmp_path / "x.csv"
    done = cli("backtest", "--store", store.location, "--from", "2024-04-05", "--out", both, "--report", both)
    assert (done.code, both.exists()) == (1, False)
    assert "would overwrite" in done.err


def test_the_report_of_run_has_words_that_suit_a_file(tmp_path):
    panel = homes(30, 28)
    panel.kwh[:3, -5 * 48 :] = np.nan
    loadkin.run(long_frame(panel, LONDON), "Europe/London", tmp_path, clustering=THREE)
    text = words((tmp_path / "report.html").read_text("utf-8"))
    assert "a file of it with --weather" in text
    assert "meters that have gone silent" in text
    assert (
        re.findall(r"`|loadkin (?!run)|\b(?:yet|will show|next|later|service|refresh|out of date)\b", text)
        == []
    )
