import json
import re
from urllib.parse import quote

import jsonschema
import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.meters.clock import day_date
from loadkin.streams.intake.decoding import Decoder
from loadkin.streams.intake.messages import Messages
from loadkin.web import downloads, json_routes, pages
from loadkin.web.json_routes.intake import OPERATIONS
from tests.loads import LONDON, MONDAY, between
from tests.runs.archive import forecast_days, latest_forecast
from tests.web.stores import AWKWARD, FORMULA, SCRIPT, add, homes, renamed, serving

EXAMPLES = {"{day}": str(day_date(MONDAY + 30)), "{id}": "M0059", "{run}": "1"}


def described(site):
    """Each JSON route that the description has, and its answers by status."""
    for path, item in site.get("/openapi.json").json["paths"].items():
        for name, example in EXAMPLES.items():
            path = path.replace(name, example)
        yield path, item["get"]["responses"]


def closed(schema):
    """The same schema, but refusing fields that it does not name."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    closing = {"additionalProperties": False} if "required" in schema else {}
    return closing | {name: closed(part) for name, part in schema.items()}


def statuses(site):
    found = {}
    for path, responses in described(site):
        answer = site.get(path)
        jsonschema.validate(
            answer.json, closed(responses[str(answer.status)]["content"]["application/json"]["schema"])
        )
        found[path] = answer.status
    return found


def test_every_route_is_described_and_answers_as_described(site):
    found = statuses(site)
    assert set(found.values()) == {200}
    assert len(found) == len(json_routes.routes) - 1


def test_an_empty_store_answers_as_described_and_then_follows_other_writers(make_store):
    store = make_store()
    with serving(store) as site:
        found = statuses(site)
        assert [path for path in found if found[path] == 200] == [
            "/v1/lines",
            "/v1/runs",
            "/v1/accuracy",
            "/v1/store",
            "/v1/feed",
        ]
        add(store, homes(60, 30))
        assert site.get("/v1/meters/M0059").json["cluster"] is None
        forecast_days(store, [MONDAY + 30])
        assert site.get("/v1/forecasts/latest").json["day"] == EXAMPLES["{day}"]


def test_the_forecast_is_the_stored_one(site, store):
    body, stored = site.get("/v1/forecasts/latest").json, latest_forecast(store)
    assert (body["day"], body["origin"]) == ("2024-04-08", "2024-04-07T23:00:00Z")
    rows = pl.DataFrame(body["rows"]).with_columns(pl.col("timestamp").str.to_datetime(time_zone="UTC"))
    assert rows.equals(stored.frame())
    assert len(site.get("/v1/forecasts/2024-03-31").json["rows"]) == 46 * 4


def test_clusters_have_their_size_and_energy(site, store, panel):
    clustering, body = read_clustering(store), site.get("/v1/clusters").json
    labels = clustering.labels_of(panel.meters)
    kwh = between(panel, clustering.origin - 14 * 48, clustering.origin).kwh.sum(axis=1)
    for cluster in body["clusters"]:
        members = labels == cluster["cluster"]
        assert cluster["size"] == members.sum()
        assert cluster["daily_kwh"] == pytest.approx(kwh[members].sum() / 14, rel=0.01)
        assert cluster["energy_share"] == pytest.approx(kwh[members].sum() / kwh[labels >= 0].sum(), rel=0.01)


def test_pages_of_meters_hold_each_once(site, store):
    path, seen = "/v1/meters?limit=2", []
    while path:
        body = site.get(path).json
        path, seen = body["next"], seen + [row["meter_id"] for row in body["meters"]]
    clustering = read_clustering(store)
    assert seen == sorted(clustering.meters)
    assert site.get("/v1/meters?cluster=1&limit=1").json["total"] == (clustering.labels == 1).sum()
    assert site.get("/v1/meters?moved=true").json["total"] == clustering.moved.sum()


@pytest.mark.parametrize("meter", AWKWARD)
def test_any_text_is_an_id(site, meter):
    for path in (
        f"/v1/meters/{quote(meter, safe='')}",
        f"/v1/meters/{quote(meter)}",
        f"/v1/meters?id={quote(meter)}",
    ):
        assert site.get(path).json["meter_id"] == meter


def test_ids_that_look_like_paths(make_store):
    store, names = make_store(), ["..", "/a//b/", "two\nlines", "."]
    add(store, renamed(homes(4, 1), names))
    with serving(store) as site:
        for meter in names:
            assert site.get(f"/v1/meters/{quote(meter, safe='')}").json["meter_id"] == meter
            assert site.get(f"/households?id={quote(meter)}").status == 200


def test_a_household_has_its_median_and_its_history(site, store, panel):
    body = site.get("/v1/meters/M0020").json
    columns = LONDON.wall_slots(MONDAY + 7, MONDAY + 35) - panel.first
    days = np.where(columns >= 0, panel.kwh[20, columns.clip(0)], np.nan)
    np.testing.assert_allclose(body["median_kwh"], np.nanmedian(days, axis=0), rtol=1e-5)
    # This home swings with a period of 84 hours.
    assert body["periods_hours"][np.argmax(body["energies"])] == 64
    stored = [read_clustering(store, version).labels_of(["M0020"])[0] for version in (1, 2)]
    assert [row["cluster"] for row in body["history"]] == stored
    assert (body["cluster"], body["provisional"]) == (stored[1], False)


def test_a_new_household_shows_its_nearest_cluster(site, store, panel):
    body = site.get("/v1/meters/M0059").json
    assert (body["provisional"], body["history"]) == (True, [])
    assert body["cluster"] == read_clustering(store).nearest(panel.kwh[-1:, -48:])[0]


def test_the_feed_names_late_and_stuck_meters_and_reasons(site):
    body = site.get("/v1/feed").json
    assert (body["active_meters"], body["late_meters"], body["stuck_meters"]) == (60, 1, 1)
    assert [(row["reason"], row["messages"]) for row in body["rejected"]] == [
        ("not_json", 2),
        ("bad_time", 1),
    ]
    (late,), (stuck,) = (
        site.get(f"/v1/feed/meters?{kind}=true").json["meters"] for kind in ("late", "stuck")
    )
    assert (late["meter_id"], late["hours_behind"], stuck["meter_id"]) == (FORMULA, 30, SCRIPT)


@pytest.mark.parametrize(
    ("path", "status", "word"),
    [
        ("/v1/forecast", 404, "no such route"),
        ("/v1/meters/nobody", 404, "meter"),
        ("/v1/meters/71", 404, "meter"),
        ("/v1/meters/%FF%00", 404, "meter"),
        ("/v1/meters?id=%FF", 404, "meter"),
        ("/v1/forecasts/9999-12-31", 404, "9999-12-31"),
        ("/v1/forecasts/0001-01-01", 404, "0001-01-01"),
        ("/v1/forecasts/tomorrow", 400, "not a date"),
        ("/v1/forecasts/latest?line=other", 404, "'other'"),
        ("/v1/forecasts/latest?series=9", 404, "'9'"),
        ("/v1/forecasts/latest?as_of=2024-03-14T10:00:00", 400, "with an offset"),
        ("/v1/forecasts/latest?as_of=2024-03-14T10:00:00+01:00", 400, "%2B"),
        ("/v1/forecasts/latest?as_of=0001-01-01T00:00:00%2B05:00", 400, "0001-01-01"),
        ("/v1/runs/999", 404, "run 999"),
        ("/v1/meters?limit=0", 400, "limit"),
        ("/v1/meters?limit=10001", 400, "limit"),
        ("/v1/meters?cluster=two", 400, "whole number"),
        ("/v1/meters?moved=perhaps", 400, "true or false"),
    ],
)
def test_a_mistake_gets_its_cause(site, path, status, word):
    answer = site.get(path)
    assert answer.status == status
    assert word in answer.json["error"]


def test_the_token_guards_every_route(store, monkeypatch):
    monkeypatch.setenv("LOADKIN_TOKEN", "a-token-for-this-test")
    paths = [
        re.sub(r"\{.*\}", "x", route.path)
        for route in (*pages.routes, *downloads.routes, *json_routes.routes)
    ]
    with serving(store) as site:
        assert {site.get(path).status for path in paths} == {401}
        assert site.get("/", Authorization="Bearer a-token-for-this-test").status == 200


def test_runs_are_listed_as_the_command_lists_them(grid_site, grid):
    path, seen = "/v1/runs?line=grid&limit=2", []
    while path:
        body = grid_site.get(path).json
        path, seen = body["next"], seen + body["runs"]
    listed = loadkin.forecasts(grid, line="grid")
    assert [row["run"] for row in seen] == listed["run"].to_list()
    assert set(seen[0]) == set(listed.columns)
    assert [row["line"] for row in grid_site.get("/v1/runs?day=2024-03-23").json["runs"]] == [
        "simple",
        "grid",
        "grid",
    ]
    assert grid_site.get("/v1/lines").json == {"default": "simple", "lines": ["simple", "grid"]}


def test_the_run_that_was_current_at_a_past_time_is_given(grid_site):
    first, second = grid_site.get("/v1/runs?line=grid&day=2024-03-23").json["runs"]
    for route in ("latest", "2024-03-23"):
        for run in (first, second):
            assert (
                grid_site.get(f"/v1/forecasts/{route}?line=grid&as_of={run['made_at']}").json["run"]
                == run["run"]
            )
        assert grid_site.get(f"/v1/forecasts/{route}?as_of=2020-01-01T00:00:00Z").status == 404
        assert grid_site.get(f"/v1/forecasts/{route}").json["line"] == "simple"
    current = grid_site.get("/v1/forecasts/2024-03-23?line=grid&series=feeder=F07").json
    assert current == grid_site.get(f"/v1/runs/{second['run']}?series=feeder=F07").json
    assert list(current["rows"][0]) == ["timestamp", "series", "forecast", "q10", "q90", "q02.5", "q97.5"]


def test_a_runs_summary_and_explanation_are_the_stored_ones(grid_site, grid):
    stored = loadkin.read_run(grid, grid_site.get("/v1/forecasts/latest?line=grid").json["run"])
    summary, causes = (
        pl.DataFrame(grid_site.get(f"/v1/runs/{stored.run.number}/{part}").json["rows"])
        for part in ("summary", "explanation")
    )
    chances = [dict(rows.select("series", "overload_chance").rows()) for rows in (summary, stored.summary)]
    assert chances[0] == chances[1]
    assert causes.drop("timestamp").equals(stored.explanation.drop("timestamp"))


AT = "2024-02-19T17:00:00Z"
SPELLINGS = [AT, "2024-02-19 18:00:00+01", "20240219T170000Z", "2024-02-19T18:00+0100"]


@pytest.mark.parametrize(
    ("kind", "message", "taken"),
    [
        *(("readings", {"meter_id": "A", "timestamp": time, "kwh": 1}, True) for time in SPELLINGS),
        ("readings", {"meter_id": "A", "timestamp": AT, "kwh": None}, True),
        ("readings", {"meter_id": "A", "timestamp": AT, "register": [1, None], "wraps_at": None}, True),
        ("readings", {"meter_id": "A", "timestamp": AT, "kwh": 1, "minutes": 30.0, "updated_at": None}, True),
        ("readings", {"meter_id": "A", "timestamp": AT, "kwh": 1, "unknown": {}}, True),
        ("readings", {"meter_id": "A", "timestamp": AT}, False),
        ("readings", {"meter_id": "A", "timestamp": AT, "kwh": []}, False),
        ("readings", {"meter_id": "A", "timestamp": AT, "kwh": None, "register": 1}, False),
        ("readings", {"meter_id": 7, "timestamp": AT, "kwh": 1}, False),
        ("weather", {"timestamp": SPELLINGS[2], "celsius": None, "ghi": 3, "station": 260}, True),
        ("weather", {"timestamp": AT, "celsius": "warm"}, False),
        ("inputs", {"timestamp": AT, "price": 0.28, "holiday": True, "other": None}, True),
        ("inputs", {"timestamp": AT, "price": "high"}, False),
        ("meters", {"meter_id": 7, "valid_to": None, "annual_kwh": 2900, "feeder": "F7"}, True),
        ("meters", {"feeder": "F7"}, False),
    ],
)
def test_the_description_takes_what_the_server_takes(kind, message, taken):
    (operation,) = (each for each in OPERATIONS if each.path == f"/v1/{kind}")
    schema = operation.body.model_json_schema()
    decoder = Decoder(LONDON)
    decoder.add(Messages.of_lines(kind, json.dumps(message).encode()))
    assert any(map(len, decoder.take().rejects)) != taken
    assert jsonschema.Draft202012Validator(schema).is_valid(message) == taken
    assert '"format"' not in json.dumps(schema)
