from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import loadkin
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED, REJECTED
from loadkin.meters.weather import add_weather
from tests.loads import MONDAY
from tests.runs.archive import forecast_days
from tests.support import program
from tests.web.stores import AWKWARD, FORMULA, add, homes, renamed, serving


@pytest.fixture(scope="session")
def panel():
    """Five weeks over a clock change. The first meter is stuck, the second is late and the last is new."""
    made = renamed(homes(60, 35), AWKWARD)
    made.kwh[20] += 0.4 * (1 + np.sin(2 * np.pi * np.arange(made.kwh.shape[1]) / (2 * 84)))
    made.kwh[0, -100:] = 0.25
    made.kwh[1, -60:] = np.nan
    made.kwh[-1, :-48] = np.nan
    return made


@pytest.fixture(scope="session")
def store(tmp_path_factory, panel):
    made = Store.create(tmp_path_factory.mktemp("web") / "store", "Europe/London")
    add(made, panel)
    forecast_days(made, range(MONDAY + 24, MONDAY + 28))
    forecast_days(made, range(MONDAY + 28, MONDAY + 36))
    now = datetime.now(UTC)
    rejected = {
        "received_at": [now, now, now, now - timedelta(days=2)],
        "source": "http",
        "partition": 0,
        "offset": [1, 2, 3, 4],
        "reason": ["not_json", "not_json", "bad_time", "absurd"],
        "message": FORMULA,
    }
    made.table(REJECTED).append(pl.DataFrame(rejected))
    made.table(FEED).append(
        pl.DataFrame({"at": now, "late_seconds": [300, np.inf], "readings": [90, 10]}, strict=False)
    )
    return made


@pytest.fixture(scope="module")
def site(store):
    with serving(store) as running:
        yield running


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """60 feeders of 5 homes under 3 substations. F07 exports at noon, and F03 has a low rating.

    The default line has clusters. The line `grid` has levels and ratings, and two runs for its third day.
    """
    made, panel = Store.create(tmp_path_factory.mktemp("grid") / "store", "Europe/London"), homes(300, 20)
    hours = np.arange(20 * 48) % 48 / 2
    panel.kwh[35:40] -= (2 * np.exp(-(((hours - 12) / 2) ** 2))).astype(np.float32)
    add(made, panel)
    times = pl.Series(made.clock.micros(np.arange(panel.first, panel.stop + 48))).cast(
        pl.Datetime("us", "UTC")
    )
    add_weather(made, pl.DataFrame({"timestamp": times, "celsius": 8 + np.sin(np.arange(len(times)) / 7)}))
    feeders = [f"F{row // 5:02}" for row in range(300)]
    substations = [f"S{row // 100}" for row in range(300)]
    loadkin.register_meters(
        pl.DataFrame({"meter_id": panel.meters, "substation": substations, "feeder": feeders}), made
    )
    forecast_days(made, range(MONDAY + 17, MONDAY + 21))
    ratings = pl.DataFrame({"series": sorted(set(feeders))}).with_columns(
        limit_kw=pl.when(pl.col("series") == "F03").then(1).otherwise(100),
        export_limit_kw=pl.when(pl.col("series") == "F07").then(16).otherwise(100),
    )
    for day, quantiles in ((17, ()), (18, ()), (19, ()), (19, (0.025, 0.975)), (20, ())):
        settings = loadkin.ForecastSettings(
            model="simple", by=("substation", "feeder"), line="grid", days_ahead=1, quantiles=quantiles
        )
        loadkin.forecast_run(made, settings, day=day_date(MONDAY + day), ratings=ratings)
    return made


@pytest.fixture(scope="module")
def grid_site(grid):
    with serving(grid) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A test fails if its page logs anything, opens a dialog or asks another host for something."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    own = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert [fault for fault in faults if "ERR_CONNECTION_REFUSED" not in fault] == []
