"""deploy/, against real Prometheus and a real worker."""

import json
import re
import subprocess
from contextlib import contextmanager, suppress
from urllib.error import URLError
from urllib.parse import urlencode

import jsonschema
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.loads import LONDON, MONDAY, between
from tests.runs.archive import forecast_days
from tests.service.broker import Broker, wait_for
from tests.service.processes import Service
from tests.support import ROOT, free_ports, program
from tests.web.stores import Site, add, homes

PROMETHEUS, GRAFANA = ROOT / "deploy/prometheus", ROOT / "deploy/grafana"
DASHBOARD = json.loads((GRAFANA / "dashboards/loadkin.json").read_text())
RULES = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]


def promtool(*words, **options):
    done = subprocess.run(
        [program("promtool"), *words], cwd=PROMETHEUS, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_fires_when_it_should():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")
    cases = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    fired = {
        check["alertname"] for case in cases for check in case["alert_rule_test"] if "exp_alerts" in check
    }
    assert fired == {rule["alert"] for rule in RULES}


def test_panels_use_the_provisioned_source():
    (source,) = yaml.safe_load((GRAFANA / "provisioning/datasources/prometheus.yml").read_text())[
        "datasources"
    ]
    assert {panel["datasource"]["uid"] for panel in DASHBOARD["panels"]} == {source["uid"]}


@contextmanager
def prometheus(folder, target):
    """With the shipped configuration, but scraping `target` quickly. Gives a function that runs a query."""
    config, (port,) = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text()), free_ports(1)
    config["global"]["scrape_interval"], config["rule_files"] = "1s", [str(PROMETHEUS / "alerts.yml")]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    options = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    def query(expression):
        with suppress(URLError):
            answer = Site(f"http://127.0.0.1:{port}").get("/api/v1/query?" + urlencode({"query": expression}))
            assert answer.status in (200, 503), answer.text
            series = answer.json["data"]["result"] if answer.status == 200 else []
            return [each for each in series if each["value"][1] != "NaN"]

    with subprocess.Popen(
        [program("prometheus"), *options], cwd=folder, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield query
        finally:
            process.kill()


def test_every_panel_and_alert_finds_its_data_in_a_real_worker(make_store, tmp_path):
    store, panel, midnight = make_store(), homes(30, 22), LONDON.midnight(MONDAY + 21)
    add(store, between(panel, panel.first, midnight))
    forecast_days(store, [MONDAY + 21])
    start = LONDON.time(midnight).isoformat()
    day = between(panel, midnight, panel.stop).kwh.tolist()
    lines = [
        {"meter_id": meter, "timestamp": start, "kwh": kwh}
        for meter, kwh in zip(panel.meters, day, strict=True)
    ]
    queries = [
        target["expr"].replace("$job", "loadkin").replace("$__rate_interval", "5m")
        for each in DASHBOARD["panels"]
        for target in each["targets"]
    ]
    options = ["--model", "simple", "--settle-seconds", 0, "--commit-seconds", 0.1]
    with (
        Broker(tmp_path) as broker,
        Service(store, "--broker", broker.url, *options) as worker,
        prometheus(tmp_path, worker.url.removeprefix("http://")) as query,
    ):
        wait_for(lambda: query("loadkin_healthy == 1"), "the first scrape")
        receipt = worker.post([*lines, b"not JSON"]).json
        wait_for(lambda: all(map(query, queries)), lambda: [each for each in queries if not query(each)])
        for name in re.findall(
            r"\b(?:loadkin|process)_\w+(?:\{.*?\})?", " ".join(rule["expr"] for rule in RULES)
        ):
            assert query(name), name
        assert float(query('loadkin_readings_total{outcome="stored"}')[0]["value"][1]) == 30 * 48
        metrics, paths = worker.ask("/metrics").body.decode(), worker.ask("/openapi.json").json["paths"]
        wait_for(lambda: b"not_json" in worker.ask("/feed").body, "the rejected line on the feed page")

    promtool("check", "metrics", input=metrics)
    assert "M0001" not in metrics
    manual = (ROOT / "docs/monitoring.md").read_text()
    names = [
        family.name
        for family in text_string_to_metric_families(metrics)
        if family.name.startswith("loadkin_")
    ]
    names = [name for name in names if not name.endswith("_created")] + [rule["alert"] for rule in RULES]
    assert [name for name in names if f"`{name}" not in manual] == []
    posting = paths["/v1/readings"]["post"]
    jsonschema.validate(lines[0], posting["requestBody"]["content"]["application/x-ndjson"]["schema"])
    jsonschema.validate(receipt, posting["responses"]["200"]["content"]["application/json"]["schema"])
