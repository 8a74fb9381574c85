"""The service without a broker."""

import gzip
import json
import signal
import ssl
import subprocess
import sys
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import polars as pl
import pytest

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.meters.panel import PanelReadings, long_frame
from loadkin.meters.portfolio.register import Register
from loadkin.meters.runs import now_micros
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.service import FEED, JOINERS, REJECTED
from loadkin.meters.weather import read_inputs, read_weather
from tests.loads import LONDON, MONDAY, between, held, homes
from tests.runs.archive import latest_forecast, run_days
from tests.service.broker import certificate, wait_for
from tests.service.processes import Service, encoded

GOOD = {"meter_id": "A1", "timestamp": "2024-03-04T00:00:00Z", "kwh": 0.5}
SLOT = LONDON.midnight(MONDAY)


def send_days(service, panel, first, stop, folder, cli, *options):
    rows = long_frame(between(panel, LONDON.midnight(MONDAY + first), LONDON.midnight(MONDAY + stop)), LONDON)
    rows.write_parquet(folder / "days.parquet")
    assert (
        f"Sent {len(rows):,} readings"
        in cli("replay", folder / "days.parquet", "--to", service.url, *options).out
    )


def test_what_was_acknowledged_survives_a_kill(make_store):
    store = make_store()
    with Service(store) as service:
        messages = [
            GOOD | {"kwh": [1, None, 3]},
            b"<script>",
            b"",
            GOOD,
            GOOD | {"kwh": 9, "updated_at": GOOD["timestamp"]},
        ]
        receipt = service.post(messages, **{"Content-Type": "application/x-www-form-urlencoded"}).json
        service.post(
            [{"timestamp": GOOD["timestamp"], "celsius": value} for value in (3, 4.5)], "/v1/weather"
        )
        assert service.metric("loadkin_readings_total", outcome="stored") == 4
        assert service.metric("loadkin_rejected_messages_total", reason="not_json") == 1
    assert (receipt["accepted"], receipt["rejected"], receipt["readings"]) == (3, 1, 4)
    assert [(error["line"], error["reason"]) for error in receipt["errors"]] == [(2, "not_json")]
    assert held(store.readings.snapshot()) == {("A1", SLOT): 0.5, ("A1", SLOT + 2): 3}
    assert store.table(REJECTED).read().select("source", "offset", "message").rows() == [
        ("http", 2, "<script>")
    ]
    assert read_weather(store)["celsius"].to_list() == [4.5]
    assert store.table(FEED).read()["readings"].sum() == 5


def test_weather_inputs_and_the_register_come_as_messages(service):
    noon, store = "2024-03-05T12:00:00Z", service.store
    soon = (datetime.now(UTC) + timedelta(days=2)).isoformat()
    weather = [
        {"timestamp": noon, "station": 3772, "celsius": 8, "ghi": 300},
        {"timestamp": noon, "station": "3772", "ghi": 310, "wind_ms": None},
        {"timestamp": noon, "station": "Kew", "cloud": 80, "issued_at": "2024-03-04T06:00:00Z"},
        {"timestamp": soon, "station": "Ahead", "humidity": 70},
    ]
    assert service.post(weather, "/v1/weather").json["accepted"] == 4
    rows = read_weather(store).select("station", "celsius", "ghi", "cloud", pl.col("issued_at").is_null())
    assert rows.rows() == [
        ("3772", 8, 310, None, True),
        ("Ahead", None, None, None, False),
        ("Kew", None, None, 80, False),
    ]
    assert (
        service.post([{"timestamp": noon, "price": 0.3, "school": True}], "/v1/inputs").json["readings"] == 2
    )
    assert read_inputs(store).select("name", "value").rows() == [("price", 0.3), ("school", 1)]
    entries = [{"meter_id": "A1", "feeder": "F1"}, {"meter_id": "A2", "valid_to": "soon"}]
    (error,) = service.post(entries, "/v1/meters").json["errors"]
    assert (error["line"], error["reason"], "valid_to must be a date" in error["detail"]) == (
        2,
        "bad_entry",
        True,
    )
    assert Register.of(store).on(MONDAY, ["feeder"]).select("meter_id", "feeder").rows() == [("A1", "F1")]
    assert service.metric("loadkin_readings_total", outcome="rejected") == 0
    assert service.metric("loadkin_messages_total", kind="meters", outcome="rejected") == 1


def test_a_named_line_by_levels_and_a_run_on_request(make_store):
    store, panel = make_store(), homes(24, 9)
    loadkin.import_readings(long_frame(panel, LONDON), store)
    entries = [{"meter_id": meter, "feeder": f"F{row % 2}"} for row, meter in enumerate(panel.meters)]
    with Service(
        store, "--no-triggers", "--line", "trading", "--by", "feeder", "--model", "simple"
    ) as service:
        service.post(entries, "/v1/meters")
        first, again = (service.ask("/v1/forecasts", b"") for _ in range(2))
        wrong = [
            service.ask(path, body) for path, body in (("/v1/forecasts?day=x", b""), ("/v1/forecasts", b"{}"))
        ]
    assert (first.status, again.status, [each.status for each in wrong]) == (201, 200, [400, 400])
    assert (first.json["line"], first.json["day"], first.json["run"]) == (
        "trading",
        "2024-03-13",
        again.json["run"],
    )
    assert latest_forecast(store).series == ["total", "feeder=F0", "feeder=F1"]


def test_requests_at_once_and_compressed_are_all_stored(service):
    def post(number):
        body = gzip.compress(encoded(GOOD | {"meter_id": f"many{number}"}))
        return service.ask("/v1/readings", body, {"Content-Encoding": "gzip"}).json["accepted"]

    with ThreadPoolExecutor(16) as clients:
        assert sum(clients.map(post, range(64))) == 64
    assert {(f"many{number}", SLOT) for number in range(64)} <= held(service.store.readings.snapshot()).keys()


def test_other_pages_in_the_browser_can_neither_read_nor_send(service):
    assert service.ask("/v1/store", headers={"Host": "pages.example:6066"}).status == 403
    assert [service.post([GOOD], Origin=origin).status for origin in ("https://pages.example", "null")] == [
        403
    ] * 2
    assert service.post([GOOD], Origin=service.url).status == 200
    assert service.ask("/v1/store", headers={"Host": "localhost:1"}).json == {
        "timezone": "Europe/London",
        "minutes": 30,
    }


def test_the_token_guards_all_but_metrics_and_health_and_logs_are_json_without_it(make_store, cli):
    store, token = make_store(), "sésame-4711"
    assert "LOADKIN_TOKEN" in cli("serve", "--store", store.location, "--host", "0.0.0.0").err
    basic = "Basic " + b64encode(f"anyone:{token}".encode()).decode()
    with Service(store, "--json-logs", env={"LOADKIN_TOKEN": token}) as service:
        for wrong in ({}, {"Authorization": "Bearer sesame"}, {"Authorization": "Basic !"}):
            paths = ("/", "/v1/meters/A1", "/v1/clusters", "/metrics", "/healthz")
            assert [service.ask(path, headers=wrong).status for path in paths] == [401, 401, 401, 200, 200]
            assert service.post([GOOD], **wrong).status == 401
        assert service.post([GOOD], Authorization=f"Bearer {token}".encode()).status == 200
        assert service.ask("/", headers={"Authorization": basic}).status == 200
        assert service.stop() == 0
    assert {json.loads(line)["level"] for line in service.lines} == {"info"}
    assert "4711" not in service.log
    assert store.table(FEED).read(columns=["late_seconds", "readings"]).rows() == [(float("inf"), 1)]


def test_https_and_the_dashboard_alone(make_store, tmp_path):
    cert, key = certificate(tmp_path)
    with Service(make_store(), "--tls-cert", cert, "--tls-key", key, command="dashboard") as service:
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=cert)))
        with opener.open(service.url) as page:
            assert page.status == 200


def test_days_trigger_jobs_that_match_the_commands_and_a_newcomer_joins(make_store, tmp_path, cli):
    store, panel = make_store(), homes(31, 24)
    panel.kwh[30, : 21 * 48] = float("nan")
    loadkin.import_readings(long_frame(between(panel, SLOT, SLOT + 20 * 48), LONDON), store)
    with Service(store, "--settle-seconds", 1, "--clusters", 3) as service:
        wait_for(lambda: MONDAY + 20 in run_days(store), lambda: service.log)
        send_days(service, panel, 20, 21, tmp_path, cli)
        wait_for(lambda: MONDAY + 21 in run_days(store), lambda: service.log)
        service.logged("Clustering 2 has 30 meters in 3 clusters. The workers had kept the features of 30.")
        began = time.monotonic()
        send_days(service, panel, 21, 22, tmp_path, cli, "--pace", 43_200, "--per-message", 6)
        assert time.monotonic() - began > 1.7
        service.logged("Forecast 2024-03-26 for 31 meters")
        assert wait_for(lambda: service.metric("loadkin_forecast_error_ratio"), "scores") < 0.2
        assert service.metric("loadkin_cluster_meters") == 30
    clustering = read_clustering(store)
    assert clustering.version == 2
    assert store.table(JOINERS).read().select("meter_id", "cluster").rows() == [
        ("M0030", clustering.labels_of(["M0000"])[0])
    ]
    stored, fresh = latest_forecast(store).frame(), loadkin.forecast(store)
    assert stored["forecast"].to_list() == pytest.approx(fresh["forecast"].to_list())


def test_a_failing_reclustering_is_retried_and_costs_no_forecast(make_store, tmp_path):
    store = make_store()
    loadkin.import_readings(long_frame(homes(12, 8), LONDON), store)
    # The table cannot be made while its place holds a link to nowhere.
    (obstacle := tmp_path / store.location / CLUSTERINGS.name).mkdir()
    (obstacle / "_delta_log").symlink_to(tmp_path / "nowhere")
    with Service(store, "--settle-seconds", 0) as service:
        service.logged("Forecast 2024-03-12 for 12 meters")
        assert latest_forecast(store).series == ["total", "all"]
        assert service.metric("loadkin_job_failures_total", step="recluster") >= 1
        (obstacle / "_delta_log").unlink()
        service.logged("Clustering 1 has 12 meters")


def test_mistakes_get_one_clear_message(make_store, service, cli, tmp_path):
    store, file = make_store().location, tmp_path / "a.csv"
    file.write_text("meter_id,timestamp,kwh\nA,2024-03-04T00:00:00Z,1\nA,2024-03-04T00:30:00Z,1\n")
    with Service(store, "--port", service.url.split(":")[2]) as second:
        assert second.logged("error: Cannot listen")
    assert "either --store or --to" in cli("replay", file).err
    assert "LOADKIN_TOKEN" in cli("replay", file, "--to", "127.0.0.1:1").err
    said = cli("serve", "--store", store, "--broker", "kafka://me:hunter2@127.0.0.1:1").err
    assert "LOADKIN_KAFKA_PASSWORD" in said
    assert "hunter2" not in said


def test_a_simulated_feed_goes_on_from_the_stores_readings_up_to_the_present(make_store):
    store, start = make_store(), datetime.now(UTC).date() - timedelta(days=4)
    population = loadkin.simulate(20, 2, settings=loadkin.SimulationSettings(start=start), store=store)
    script = (
        "import datetime, sys, loadkin as k; "
        f"homes = k.simulate(20, 2, settings=k.SimulationSettings(start={start!r})); "
        "quiet = k.StreamSettings(triggers=False); "
        "k.serve(sys.argv[1], k.ServiceSettings(port=0), streaming=quiet, feed=homes)"
    )
    now = LONDON.slot_at(now_micros())
    with subprocess.Popen([sys.executable, "-c", script, store.location]) as service:
        try:
            wait_for(lambda: store.readings.snapshot().span.stop >= now, "the present")
        finally:
            service.send_signal(signal.SIGINT)
    assert service.returncode == 0
    assert store.readings.snapshot().span.stop <= LONDON.slot_at(now_micros())
    (drawn,) = population.panels(population.first_day, LONDON.day_of(now) + 1)
    assert held(store.readings.snapshot().until(now)) == held(
        PanelReadings(LONDON, between(drawn, drawn.first, now))
    )
    assert read_weather(store)["timestamp"].max() > LONDON.time(now + 48)


def test_a_late_batch_of_meters_renews_the_clusters_and_the_forecast(make_store):
    store, rows = make_store(), long_frame(homes(30, 8), LONDON)
    early = pl.col("meter_id") < "M0010"
    loadkin.import_readings(rows.filter(early), store)
    with Service(store, "--settle-seconds", 0) as service:
        service.logged("Forecast 2024-03-12 for 10 meters")
        loadkin.import_readings(rows.filter(~early), store)
        service.logged("(?s)Clustering 2 has 30 meters.*Forecast 2024-03-12 for 30 meters")
    assert latest_forecast(store).meters[0] == 30
