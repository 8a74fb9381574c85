"""The pages and reports in Chromium, on London homes of which some have hostile names."""

from datetime import UTC, date, datetime
from urllib.parse import quote

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import loadkin
from loadkin.meters.clock import day_number
from loadkin.meters.store import Store
from loadkin.web.report import write_backtest_report, write_store_report
from tests.loads import MONDAY, homes
from tests.runs.archive import THREE, forecast_days
from tests.support import program
from tests.web.stores import AWKWARD, FORMULA, SCRIPT, add, serving

LONG = "8" * 200
OVERLAPPING_LABELS = """() => [...document.querySelectorAll(".plot")].flatMap((plot) => {
    const box = (label) => label.getBoundingClientRect();
    const labels = [...plot.querySelectorAll("text.x")].filter((label) => box(label).width);
    const late = labels.slice(1).filter((label, at) => box(label).left < box(labels[at]).right);
    return late.map((label) => label.textContent);
})"""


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


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A test fails if its page logs anything, opens a dialog or asks another host for something."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    own = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert [fault for fault in faults if "ERR_CONNECTION_REFUSED" not in fault] == []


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
    expect(page.locator("#readout div", has_text="Forecast")).to_contain_text(f"{first['forecast']:.1f}")
    page.locator(".plot").first.press("ArrowRight")
    expect(page.locator("#readout strong")).to_have_text("Mon 4 Nov, 00:30 GMT")


def test_hostile_names_stay_text(page, site):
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


def test_a_page_refreshes_itself_and_says_when_it_cannot(page, make_store):
    store = make_store()
    page.clock.install()
    with serving(store) as site:
        page.goto(site.url)
        expect(page.locator(".empty")).to_contain_text("no forecast")
        add(store, homes(30, 14))
        forecast_days(store, [MONDAY + 14])
        page.clock.fast_forward(31_000)
        expect(page.locator("h1")).to_have_text("Forecast for Monday 18 March 2024", timeout=30_000)
        expect(page.locator("#offline")).to_be_hidden()
    page.clock.fast_forward(31_000)
    expect(page.locator("#offline")).to_be_visible(timeout=30_000)
    expect(page.locator("h1")).to_have_text("Forecast for Monday 18 March 2024")
