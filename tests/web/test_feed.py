"""The Feed page and a household's page, on feeds that have gone wrong."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.panel import Panel
from loadkin.meters.store.schemas.service import REJECTED
from tests.loads import LONDON, MONDAY, runs_of
from tests.service.broker import wait_for
from tests.web.stores import add, homes, serving


def listed(site, title):
    """The meters in the download beside a card."""
    return site.get(site.page("/feed").link("Download CSV", title)).table["meter_id"].to_list()


def test_meters_that_stopped_long_ago_are_listed_until_they_have_left(make_store):
    store, panel = make_store(), homes(100, 35)
    panel.kwh[:20, -16 * 48 :] = np.nan
    add(store, panel)
    with serving(store) as site:
        assert "Meters up to date 80 of 100 0 behind, 20 stopped" in site.page("/feed").words
        assert listed(site, "Stopped meters") == panel.meters[:20]
        assert site.get("/download/feed.csv").table["meter_id"].to_list() == panel.meters
        assert site.get("/v1/feed/meters?stopped=true").json["total"] == 20
        home = site.page("/households?id=M0000").words
        assert "This meter has stopped" in home
        assert "16 days before the others'" in home
        assert "Complete 54.2%" in home

        last = str(day_date(MONDAY + 18))
        rows = {"meter_id": [*panel.meters[:15], "unheard"], "valid_to": [last] * 15 + [None]}
        loadkin.register_meters(pl.DataFrame(rows), store)
        wait_for(lambda: site.get("/v1/feed").json["stopped_meters"] == 5, "the register to count")
        assert listed(site, "Furthest behind") == ["unheard"]
        assert "left supply after 22 Mar 2024" in site.page("/households?id=M0000").words


@pytest.mark.parametrize(("stopped", "days"), [(50, 2), (72, 1)])
def test_a_majority_that_stops_is_behind_and_the_healthy_are_not_blamed(make_store, stopped, days):
    store, panel = make_store(), homes(80, 21)
    panel.kwh[:stopped, -days * 48 :] = np.nan
    add(store, panel)
    with serving(store) as site:
        page = site.page("/feed")
        assert f"{80 - stopped} of 80 {stopped} behind" in page.words
        assert "clock" not in page.words
        assert listed(site, "Furthest behind") == panel.meters[:stopped]
        whole = site.page(page.link(f"All {stopped}")).words
        assert re.findall(r"M\d{4}", whole) == panel.meters[:stopped]


@pytest.mark.parametrize("days", [3, 18])
def test_false_zeros_and_a_stray_reading_do_not_make_a_meter_up_to_date(make_store, days):
    first_day = day_number(datetime.now(UTC).date()) - 30
    store, panel = make_store(), homes(30, 30, first_day=first_day)
    totals = 1000 + np.r_[0, panel.kwh[0].astype(float).cumsum()]
    totals[-days * 48 :] = 0
    panel.kwh[1, -days * 48 :] = np.nan
    add(store, panel)
    store.readings.append([runs_of([("register", panel.first, totals, 1)], registers=True)])
    ahead = LONDON.slot_at(int(datetime.now(UTC).timestamp()) * 10**6) + 24
    add(store, Panel(["M0001"], ahead, np.ones((1, 1), np.float32)))
    with serving(store) as site:
        meters = site.get("/download/feed.csv").table.filter(pl.col("hours_behind") > 0)
        assert meters.select("meter_id", "hours_behind").rows() == [
            ("M0001", 24 * days),
            ("register", 24 * days),
        ]
        assert listed(site, "dated in the future") == ["M0001"]


def test_only_meters_that_are_stuck_now_are_listed_and_all_of_them(make_store):
    store, panel = make_store(), homes(100, 28)
    panel.kwh[:12, -2 * 48 :] = 0.25
    panel.kwh[10], panel.kwh[11, -10 * 48 :] = 0.25, 0
    panel.kwh[12, -12 * 48 : -10 * 48] = 0.25
    add(store, panel)
    with serving(store) as site:
        assert listed(site, "<h2>Stuck meters") == panel.meters[:12]
        assert re.findall(r"M\d{4}", site.page(site.page("/feed").link("All 12")).words) == panel.meters[:12]
        assert "set aside, for stuck" in site.page("/households?id=M0012").words


def test_one_reading_gives_no_energy_a_day(make_store):
    store, panel = make_store(), homes(10, 3)
    panel.kwh[0], panel.kwh[0, -20] = np.nan, 2
    add(store, panel)
    loadkin.cluster(store)
    with serving(store) as site:
        text = site.page("/households?id=M0000").words
        assert site.get("/v1/meters/M0000").json["cluster"] is None
        assert "has stopped" not in text
        assert "It has only 1 reading" in text
        assert "Energy a day \N{EN DASH}" in text
        assert "Complete \N{EN DASH}" in text
        assert "next to no readings: 1 ID" in site.page("/feed").words


def test_a_household_owes_no_readings_after_it_left_and_a_stuck_one_is_marked(make_store):
    store, panel = make_store(), homes(10, 20)
    panel.kwh[0, 10 * 48 :], panel.kwh[1] = np.nan, 0.25
    add(store, panel)
    loadkin.register_meters(pl.DataFrame({"meter_id": ["M0000"], "valid_to": day_date(MONDAY + 9)}), store)
    with serving(store) as site:
        assert "Complete 100.0% 480 of 480 readings until it left" in site.page("/households?id=M0000").words
        assert "This meter is stuck" in site.page("/households?id=M0001").words


def test_every_rejected_message_can_be_read(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.web.views.intake._MESSAGES_AT_ONCE", 5000)
    store, now = make_store(), datetime.now(UTC)
    old = {
        "received_at": [now - timedelta(days=29)],
        "offset": 1,
        "reason": "off_grid",
        "message": "at 17:07",
    }
    flood = {"received_at": now, "offset": range(12_000), "reason": "bad_time"}
    store.table(REJECTED).append(pl.DataFrame(old).with_columns(source=pl.lit("http")))
    store.table(REJECTED).append(
        pl.DataFrame(flood).with_columns(source=pl.lit("http"), message=pl.format("line-{}", "offset"))
    )
    with serving(store) as site:
        page = site.page("/feed")
        assert "at 17:07" in site.page(page.link("off_grid")).words
        first = site.page(page.link("bad_time"))
        assert "51 to 100 of 12,000" in (second := site.page(first.link("Next")).words)
        assert "line-50 " in second
        assert site.get(first.link("Download CSV")).table["offset"].to_list() == list(range(12_000))
        assert len(site.get("/download/rejected.csv").table) == 12_001
        assert "took no readings" not in page.words
