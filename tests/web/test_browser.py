"""The pages and reports in Chromium, on London homes of which some have awkward names."""

import re
from datetime import UTC, date, datetime
from urllib.parse import quote

import polars as pl
import pytest
from playwright.sync_api import expect

import loadkin
from loadkin.meters.clock import day_number
from loadkin.meters.store import Store
from loadkin.web.report import write_backtest_report, write_store_report
from tests.loads import MONDAY
from tests.runs.archive import THREE, forecast_days
from tests.web.stores import AWKWARD, FORMULA, SCRIPT, add, homes, serving

LONG = "8" * 200
OVERLAPPING_LABELS = """() => [...document.querySelectorAll(".plot")].flatMap((plot) => {
    const box = (label) => label.getBoundingClientRect();
    const labels = [...plot.querySelectorAll("text.x")].filter((label) => box(label).width);
    const late = labels.slice(1).filter((label, at) => box(label).left < box(labels[at]).right);
    return late.map((label) => label.textContent);
})"""
SQUEEZED_CELLS = """() => [...document.querySelectorAll(".records td")]
    .filter((cell) => cell.scrollWidth > cell.clientWidth || cell.getBoundingClientRect().right > innerWidth)
    .map((cell) => cell.textContent)"""


@pytest.fixture(scope="module")
def london(shared, tmp_path_factory):
    store = Store.create(tmp_path_factory.mktemp("london") / "store", "Europe/London")
    weeks = pl.col("timestamp").is_between(
        datetime(2013, 9, 23, tzinfo=UTC), datetime(2013, 11, 4, tzinfo=UTC), "left"
    )
    readings = pl.scan_parquet(shared / "data/london/readings.parquet").filter(weeks).collect()
    readings = readings.cast({"meter_id": pl.String})
    meters, names = readings["meter_id"].unique().sort().head(200).to_list(), [*AWKWARD, LONG]
    chosen = readings.filter(pl.col("meter_id").is_in(meters))
    loadkin.import_readings(
        chosen.with_columns(pl.col("meter_id").replace(meters[: len(names)], names)), store
    )
    monday = day_number(date(2013, 10, 28))
    forecast_days(store, range(monday - 7, monday), model="kwf")
    forecast_days(store, range(monday, monday + 8), model="kwf")
    return store


@pytest.fixture(scope="module")
def site(london):
    with serving(london) as running:
        running.page("/accuracy")
        yield running


def check_layout(page, charts):
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".plot:has(path)").count() == page.locator(".plot").count() >= charts
        assert page.evaluate(OVERLAPPING_LABELS) == []


@pytest.mark.parametrize(
    ("path", "charts"),
    [
        ("/", 5),
        ("/day?date=2013-10-27", 3),
        ("/accuracy", 4),
        ("/clusters", 3),
        ("/households", 0),
        (f"/households?id={LONG}", 3),
        ("/feed", 1),
    ],
    ids=lambda value: str(value)[:16],
)
def test_pages_fit_a_desk_and_a_phone(page, site, path, charts):
    site.page(path)
    page.goto(site.url + path)
    check_layout(page, charts)


@pytest.mark.parametrize("path", ["/", "/day", "/accuracy", "/overloads"])
def test_pages_of_feeders_fit_and_no_table_is_squeezed_on_a_phone(page, grid_site, path):
    grid_site.page(address := f"{path}?line=grid&level=feeder")
    page.goto(grid_site.url + address)
    check_layout(page, 0)
    assert page.evaluate(SQUEEZED_CELLS) == []


def test_reports_open_from_a_file(page, london, tmp_path):
    write_store_report(london, tmp_path / "run.html")
    result = loadkin.backtest(
        london, "2013-10-26", "2013-10-29", loadkin.ForecastSettings(model="kwf"), THREE
    )
    write_backtest_report(result, london.clock, tmp_path / "backtest.html")
    loadkin.profiles(london, loadkin.ProfileSettings(clusters=4, trials=2, most_clusters=5), out=tmp_path)
    for name, charts in {"run.html": 13, "backtest.html": 9, "report.html": 9}.items():
        page.goto((tmp_path / name).as_uri())
        check_layout(page, charts)
        page.hover(".plot")
        expect(page.locator("#readout b").first).to_be_visible()


def test_the_pointer_and_the_keys_read_out_the_forecast(page, site):
    first = site.get("/v1/forecasts/latest").json["rows"][0]
    page.goto(site.url)
    page.locator(".plot").first.hover(position={"x": 1, "y": 20})
    expect(page.locator("#readout strong")).to_have_text("Mon 4 Nov, 00:00 GMT")
    expect(page.locator("#readout div", has_text="Forecast")).to_contain_text(f"{2 * first['forecast']:.0f}")
    page.locator(".plot").first.press("ArrowRight")
    expect(page.locator("#readout strong")).to_have_text("Mon 4 Nov, 00:30 GMT")


def test_awkward_names_stay_text(page, site):
    page.goto(f"{site.url}/households")
    for meter in AWKWARD:
        page.get_by_label("Meter ID").fill(meter)
        page.get_by_role("button").click()
        expect(page.locator("h1")).to_have_text(f"Meter {meter}")
        expect(page.get_by_label("Meter ID")).to_have_value(meter)
    page.goto(f"{site.url}/households")
    page.get_by_role("link", name=SCRIPT).click()
    expect(page.locator("h1")).to_have_text(f"Meter {SCRIPT}")
    page.goto(f"{site.url}/households?id={quote(FORMULA)}")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert pl.read_csv(download.value.path())["meter_id"].unique().to_list() == [f"'{FORMULA}"]


def test_a_click_on_a_days_error_opens_that_day(page, site):
    page.goto(f"{site.url}/accuracy")
    page.locator(".plot").first.click(position={"x": 3, "y": 20})
    expect(page.locator("h1")).to_have_text("Monday 21 October 2013")


def test_choices_are_named_in_view_on_a_phone_and_survive_moving(page, grid_site):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(grid_site.url)
    for name, value in {"line": "grid", "level": "feeder", "series": "feeder=F27"}.items():
        with page.expect_navigation():
            page.locator(f"select[name={name}]").select_option(value)
    for link in ("Accuracy", "Feed", "Days", "22 Mar 2024|23 Mar 2024", "Forecast"):
        with page.expect_navigation():
            page.get_by_role("link", name=re.compile(link)).first.click()
        if link != "Feed":
            expect(page.locator("select[name=series]")).to_have_value("feeder=F27")
            expect(page.locator("select[name=series]")).to_be_in_viewport()
            expect(page.locator(".lead")).to_contain_text("Feeder F27")
    with page.expect_navigation():
        page.locator("select[name=line]").select_option("simple")
    expect(page.locator(".lead")).to_contain_text("Total")


def test_a_refresh_keeps_what_is_typed_and_a_warning_stays_in_view(page, make_store):
    store = make_store()
    page.clock.install()
    with serving(store) as site:
        page.goto(f"{site.url}/households")
        page.get_by_label("Meter ID").press_sequentially("M00")
        add(store, homes(60, 14))
        forecast_days(store, [MONDAY + 14])
        page.clock.fast_forward(31_000)
        expect(page.locator("h2")).to_have_text("60 meters")
        expect(page.get_by_label("Meter ID")).to_be_focused()
        expect(page.get_by_label("Meter ID")).to_have_value("M00")
        expect(page.locator("#offline")).to_be_hidden()
    page.evaluate("scrollTo(0, 900)")
    page.clock.fast_forward(31_000)
    expect(page.locator("#offline")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 500
    expect(page.locator("h2")).to_have_text("60 meters")
