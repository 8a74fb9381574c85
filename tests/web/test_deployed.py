"""The pages in Chromium as they are deployed: behind nginx with a password, on Kafka, and as the demo."""

import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import polars as pl
import pytest
from kafka import KafkaProducer
from playwright.sync_api import expect

from tests.loads import LONDON, MONDAY, between
from tests.runs.archive import forecast_days
from tests.service.broker import Broker, wait_for
from tests.service.processes import Service, encoded
from tests.service.topics import QUICK
from tests.support import free_ports, program
from tests.web.stores import Site, add, homes, serving

TOKEN = "a-token-for-this-test"
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location / {{ return 404; }}
        location /tools/loadkin/ {{ proxy_pass {target}/; proxy_set_header Host $http_host; }}
    }}
}}
"""


@contextmanager
def nginx(folder, target):
    (port,) = free_ports(1)
    (folder / "nginx.conf").write_text(NGINX.format(port=port, target=target))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("nginx"), "-p", folder, "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(listens, "nginx")
            yield f"http://127.0.0.1:{port}/tools/loadkin/"
        finally:
            process.kill()


@pytest.fixture
def proxied(grid, tmp_path, monkeypatch):
    monkeypatch.setenv("LOADKIN_TOKEN", TOKEN)
    with serving(grid) as site, nginx(tmp_path, site.url) as url:
        yield url


def test_a_browser_is_asked_for_the_password(browser, proxied):
    challenge = Site(proxied).get("")
    assert (challenge.status, challenge.headers["WWW-Authenticate"].split()[0]) == (401, "Basic")
    for password, status in (("a-wrong-password", 401), (TOKEN, 200)):
        with closing(browser.new_page(http_credentials={"username": "anyone", "password": password})) as page:
            assert page.goto(f"{proxied}households").status == status
            assert ("M0001" in page.content()) == (status == 200)


def test_every_part_works_under_a_path_prefix(browser, proxied):
    with closing(browser.new_page(http_credentials={"username": "", "password": TOKEN})) as page:
        answers = []
        page.on("response", lambda answer: answers.append((answer.url, answer.status)))
        page.clock.install()
        page.goto(proxied)
        with page.expect_navigation():
            page.locator("select[name=line]").select_option("grid")
        for name in ("Days", "Accuracy", "Overloads", "Clusters", "Feed", "Households"):
            with page.expect_navigation():
                page.locator(".top").get_by_role("link", name=name).click()
        page.get_by_label("Meter ID").fill("M0007")
        page.get_by_role("button").click()
        expect(page.locator("h1")).to_have_text("Meter M0007")
        with page.expect_download() as download:
            page.get_by_text("Download CSV").click()
        assert len(pl.read_csv(download.value.path())) == 20 * 48
        with page.expect_response(re.compile("households")):
            page.clock.fast_forward(31_000)
        with page.expect_navigation():
            page.get_by_text("JSON routes").click()
    assert [each for each in answers if not each[0].startswith(proxied) or each[1] != 200] == []


def test_open_pages_follow_readings_and_rejects_that_come_by_kafka(page, make_store, tmp_path):
    store, panel, midnight = make_store(), homes(30, 22), LONDON.midnight(MONDAY + 21)
    add(store, between(panel, panel.first, midnight))
    forecast_days(store, [MONDAY + 21])
    start = LONDON.time(midnight).isoformat()
    messages = [
        {"meter_id": meter, "timestamp": start, "kwh": kwh[-48:].tolist()}
        for meter, kwh in zip(panel.meters[3:], panel.kwh[3:], strict=True)
    ]
    messages.append({"meter_id": "M0000", "timestamp": "yesterday", "kwh": 1})

    def comes(text):
        def refreshed():
            page.clock.fast_forward(31_000)
            page.wait_for_timeout(500)
            return text in " ".join(page.locator("main").inner_text().split())

        wait_for(refreshed, text)

    page.clock.install()
    with (
        Broker(tmp_path) as broker,
        Service(store, "--broker", broker.url, *QUICK, "--model", "simple") as worker,
    ):
        page.goto(worker.url)
        expect(page.locator("h1")).to_have_text("Forecast for Monday 25 March 2024")
        with closing(KafkaProducer(bootstrap_servers=broker.address)) as producer:
            for message in messages:
                producer.send("loadkin.readings", encoded(message), message["meter_id"].encode()).get(60)
        comes("Forecast for Tuesday 26 March 2024")
        comes("Meters reported 90.0%")
        comes("Error, 25 Mar 2024")
        page.get_by_role("link", name="Feed").click()
        comes("27 of 30 3 behind")
        comes("bad_time")
        page.get_by_role("link", name="bad_time").click()
        expect(page.locator("tbody")).to_contain_text('"timestamp": "yesterday"')
        expect(page.locator("tbody")).to_contain_text("loadkin.readings")


def test_the_demo_serves_a_living_feed_that_is_marked_as_simulated(page, tmp_path):
    words = ["demo", "--serve", "--port", "0", "--meters", "30", "--days", "15", "--out", tmp_path]
    with subprocess.Popen(
        [sys.executable, "-m", "loadkin", *words], stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            site = Site(
                next(found[1] for line in demo.stderr if (found := re.search(r"Serving on (\S+)", line)))
            )
            wait_for(lambda: site.get("/v1/feed").json["age_seconds"] < 3600, "the feed to reach the present")
            assert site.get("/v1/store").json["simulated"]
            for url in (f"{site.url}/feed", (tmp_path / "report.html").as_uri()):
                page.goto(url)
                expect(page.get_by_text("Simulated households")).to_be_in_viewport()
            assert re.search(r"Age of the data \d+ minute", site.page("/feed").words)
        finally:
            demo.terminate()
