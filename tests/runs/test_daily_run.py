"""The script of docs/daily-run.md, on two weeks of real readings that arrive badly."""

import re
import shlex
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import loadkin
from loadkin.api.forecasts import forecast_scores, forecasts
from tests.runs.archive import clock_at
from tests.support import ROOT

FIRST = date(2013, 3, 4)
DAY = timedelta(days=1)
day = pl.col("timestamp").dt.date()
half = pl.col("meter_id").str.tail(1).is_in(["0", "2", "4", "6", "8"])


def forecast_words():
    script = re.search(r"```bash\n(.*?)```", (ROOT / "docs/daily-run.md").read_text(), re.S)[1]
    (line,) = (
        line for line in script.replace("\\\n", "").splitlines() if line.startswith("loadkin forecast")
    )
    return shlex.split(line)[1:]


@pytest.fixture(scope="module")
def homes(shared):
    rows = pl.scan_parquet(shared / "data/london/readings.parquet").with_columns(
        pl.col("meter_id").cast(pl.String)
    )
    rows = rows.filter(day < FIRST + 16 * DAY).collect()
    counts = rows.group_by("meter_id").len()
    return rows.join(
        counts.filter(pl.col("len") == pl.max("len")).sort("meter_id").head(200), "meter_id", how="semi"
    )


def deliveries(homes):
    """For each morning, its files. An ordinary morning brings yesterday."""

    def of(morning, *where):
        return homes.filter(day == FIRST + (morning - 1) * DAY, *where)

    late_hours = pl.col("timestamp").dt.hour() >= 21
    return {morning: [of(morning)] for morning in range(14)} | {
        1: [],
        2: [of(1), of(2)],
        3: [of(3, half)],
        4: [of(3, ~half), of(4)],
        5: [of(5).with_columns(kwh=pl.when(late_hours).then(0.0).otherwise("kwh"))],
        6: [of(5), of(6)],
        7: [of(7).with_columns(pl.col("kwh") * 1000)],
        8: [of(7), of(8), of(8)],
        10: [],
        11: [],
        12: [of(10), of(11), of(12)],
    }


def clean_totals(first, last, days_late):
    settings = loadkin.ForecastSettings(issue_time="10:00", data_delay=f"{10 + 24 * days_late}h")
    return loadkin.backtest("store", first, last, settings, recluster_every=0).forecasts


def test_two_weeks_of_bad_mornings(homes, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOADKIN_STORE", "store")
    loadkin.import_readings(
        homes.filter(day < FIRST - DAY), loadkin.init("store", "Europe/London", holidays="GB-ENG")
    )
    given, said = {}, {}
    for morning, files in deliveries(homes).items():
        for rows in files:
            rows.write_csv("delivery.csv")
            assert cli("import", "delivery.csv").code == 0
        today = FIRST + morning * DAY
        with clock_at(datetime(today.year, today.month, today.day, 9, 30, tzinfo=UTC)):
            done = cli(*forecast_words())
            assert cli("compact").code == 0
            if morning == 3:
                assert "the same as run" in cli(*forecast_words()).err
        said[morning] = done.err
        assert done.code == 0, done.err
        given[today + DAY] = pl.read_csv(
            "tomorrow.csv", try_parse_dates=True, schema_overrides={"series": pl.String}
        )
        if morning == 11:
            with clock_at(datetime(today.year, today.month, today.day, 13, tzinfo=UTC)):
                refused = cli(*forecast_words())
            assert refused.code == 1
            assert "61.0 hours old" in refused.err

    runs = forecasts("store")
    assert runs["day"].to_list() == list(given)
    assert runs["line"].unique().to_list() == ["desk"]
    assert runs["data_age_hours"].gather([0, 1, 11]).to_list() == [9.5, 33.5, 57.5]
    assert runs["reported_share"][3] == pytest.approx(0.5, abs=0.1)
    assert (runs["set_aside_share"] > 0.005).arg_true().to_list() == [5, 7]
    assert all("set aside" in said[morning].lower() for morning in (5, 7))

    truth = homes.group_by("timestamp").agg(actual=pl.col("kwh").cast(pl.Float64).sum())
    errors = {}
    for target, rows in given.items():
        total = rows.filter(day == target, series="total").join(truth, "timestamp")
        assert len(total) == 48
        errors[target] = 100 * (total["forecast"] - total["actual"]).abs().sum() / total["actual"].sum()
    # Each morning is compared with a forecast from clean and complete readings of the same age.
    loadkin.import_readings(homes.filter(day >= FIRST + 13 * DAY), "store")
    on_time = clean_totals(FIRST + DAY, FIRST + 14 * DAY, days_late=0)
    days_late, faulty = {1: 1, 10: 1, 11: 2}, (3, 5, 7)
    for morning, (target, rows) in enumerate(given.items()):
        clean = clean_totals(target, target, days_late[morning]) if morning in days_late else on_time
        ours, theirs = (each.filter(day == target, series="total")["forecast"] for each in (rows, clean))
        assert (ours - theirs).abs().sum() / theirs.sum() < (0.04 if morning in faulty else 0.01), morning
    scored = forecast_scores("store").filter(series="total")
    assert len(scored) == 14
    assert scored["wape"].to_list() == pytest.approx([errors[each] for each in scored["day"]], abs=0.3)
