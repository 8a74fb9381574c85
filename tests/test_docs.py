"""The manual's examples run, and its links and names exist."""

import re
import shlex
from datetime import UTC, datetime

import polars as pl
import pytest

import loadkin
from loadkin.cli import _TASKS, app
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def homes(shared):
    """The first quarter of some London homes."""
    rows = pl.scan_parquet(shared / "data/london/readings.parquet").with_columns(
        pl.col("meter_id").cast(pl.String)
    )
    return rows.filter(
        pl.col("meter_id") < "MAC000120", pl.col("timestamp") < datetime(2013, 3, 18, tzinfo=UTC)
    ).collect()


def lay_out(folder, text, homes, shared):
    """The files and stores that the examples in `text` expect to find."""
    temperatures = pl.read_parquet(shared / "data/london/temperature.parquet")
    day = homes.filter(pl.col("timestamp").dt.ordinal_day() == 2)
    published = homes.select(
        LCLid="meter_id",
        stdorToU=pl.lit("Std"),
        DateTime=pl.col("timestamp").dt.offset_by("30m").dt.to_string("%F %T.0000000"),
        **{"KWH/hh (per half hour) ": "kwh"},
    )
    number = pl.int_range(pl.len())
    register = homes.select(pl.col("meter_id").unique().sort()).with_columns(
        substation=pl.format("S{}", number // 30), feeder=pl.format("F{}", number // 10)
    )
    writers = {
        "meters.csv": register.write_csv,
        "ratings.csv": pl.DataFrame({"series": ["feeder=F0"], "limit_kw": [15]}).write_csv,
        "readings.csv": homes.write_csv,
        "temperatures.csv": temperatures.write_csv,
        "tariffs.csv": pl.read_csv(shared / "data/london/tariffs.csv").write_csv,
        "lcl/block.csv": published.write_csv,
        "exports/january.csv": day.write_csv,
        "2024-01.csv.gz": lambda path: day.write_csv(path, compression="gzip"),
        "export.xlsx": day.with_columns(pl.col("timestamp").dt.replace_time_zone(None)).write_excel,
    }
    for name, write in writers.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write(folder / name)
    if "loadkin init" not in text:
        store = loadkin.init(folder / "store", "Europe/London", holidays="GB-ENG")
        loadkin.import_readings(homes, store)
    return {"loadkin": loadkin, "frame": day.select("meter_id", "timestamp", value=pl.col("kwh") * 1000)}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, cli, homes, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = lay_out(tmp_path, "".join(code for _, code in examples(page)), homes, shared)
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            words = shlex.split(line, comments=True)
            if words[:1] != ["loadkin"]:
                continue
            if words[1] in ("serve", "dashboard") or (words[1] == "replay" and "--to" in words):
                # These run until they are stopped, or need one that does. The service's tests run them.
                app.parse_args(words[1:], exit_on_error=False)
            else:
                outcome = cli(*words[1:])
                assert outcome.code == 0, f"{line}\n{outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_reference_names_every_command_and_call(cli):
    text = (ROOT / "docs/reference.md").read_text()
    for command in (name for commands in _TASKS.values() for name in commands):
        assert f"| `{command}" in text
        assert command in cli(command, "--help").out
    for name in dir(loadkin):
        assert re.search(rf"`(loadkin\.)?{name}\b", text), name
        assert callable(getattr(loadkin, name))
