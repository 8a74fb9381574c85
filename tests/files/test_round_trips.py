"""Random readings, written in each shape, format, zone and order, read back the same."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from loadkin import ReadSettings, read
from loadkin.meters.files.rows import Rows

# Each zone with the UTC instants at which it changes its clocks, if it does.
CHANGES = [
    ("Europe/London", "2024-03-31"),
    ("Europe/London", "2024-10-27"),
    ("Europe/Brussels", "2024-10-27"),
    ("America/New_York", "2024-11-03"),
    ("America/Santiago", "2024-09-08"),
    ("America/Santiago", "2024-04-07"),
    ("Australia/Sydney", "2024-04-07"),
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Asia/Kolkata", "2024-02-28"),
    ("Asia/Kathmandu", "2024-12-31"),
]
IDS = ["007", "7", "NA", "Zoë 1", "12345678901234567890"]
SPELLINGS = ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M:%S", "%d %b %Y %I:%M %p", "%Y-%m-%dT%H:%M:%S%:z"]
in_blocks = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def population(zone, day, minutes, seed):
    """Three local days around `day`: `meter_id`, `timestamp` (local, zoned) and whole Wh."""
    first = pl.Series([datetime.fromisoformat(day) - timedelta(days=2)]).dt.replace_time_zone(zone)
    first = first.dt.convert_time_zone("UTC")[0]
    times = pl.datetime_range(first, first + timedelta(days=4), f"{minutes}m", closed="left", eager=True)
    frame = pl.DataFrame({"meter_id": IDS}).join(
        times.to_frame("timestamp"), how="cross", maintain_order="left_right"
    )
    random = np.random.default_rng(seed)
    return frame.with_columns(
        pl.col("timestamp").dt.convert_time_zone(zone),
        wh=random.integers(-500, 3000, len(frame)),
        lost=random.random(len(frame)) < 0.03,
    )


def half_hours(frame, minutes):
    """The right result, worked out the slow way, from five-minute pieces."""
    pieces = (
        frame.filter(~pl.col("lost"))
        .join(pl.DataFrame({"after": range(0, minutes, 5)}), how="cross")
        .with_columns(
            pl.col("timestamp").dt.epoch("s") + 60 * pl.col("after"), kwh=pl.col("wh") / 1000 * 5 / minutes
        )
    )
    phase = int(frame["timestamp"][0].astimezone(UTC).timestamp()) % 1800
    slot = pl.col("timestamp") - (pl.col("timestamp") - phase) % 1800
    sums = pieces.group_by("meter_id", slot).agg(pl.col("kwh").sum(), pl.len()).filter(len=6).drop("len")
    return sums.with_columns((pl.col("timestamp") * 10**6).cast(pl.Datetime("us", "UTC")))


def check(path, zone, expected, **options):
    found = read(path, zone, "30min", ReadSettings(**options))
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False, abs_tol=1e-5)


def write(frame, folder, form):
    path = folder / f"readings.{form.split()[0]}"
    match form:
        case "csv":
            frame.write_csv(path)
        case "csv european":
            frame.write_csv(path, separator=";", decimal_comma=True, line_terminator="\r\n", include_bom=True)
        case "parquet":
            frame.write_parquet(path)
        case "jsonl":
            frame.write_ndjson(path)
        case "frame":
            return frame
    return path


FORMS = st.sampled_from(["csv", "csv european", "parquet", "jsonl", "frame"])


@in_blocks
@given(
    change=st.sampled_from(CHANGES),
    minutes=st.sampled_from([10, 15, 30, 60]),
    shape=st.sampled_from(["by meter", "by time", "newest first", "wide"]),
    form=FORMS,
    spelling=st.sampled_from(SPELLINGS),
    unit=st.sampled_from(["kWh", "Wh", "kW", "W"]),
    stamps=st.sampled_from(["start", "end"]),
    seed=st.integers(0, 99),
)
def test_rows_and_columns(tiny_blocks, tmp_path, change, minutes, shape, form, spelling, unit, stamps, seed):
    zone, day = change
    minutes = min(minutes, 30) if "Howe" in zone else minutes
    frame = population(zone, day, minutes, seed)
    scale = {"kWh": 1e-3, "Wh": 1, "kW": 60e-3 / minutes, "W": 60 / minutes}[unit]
    table = frame.with_columns(
        time=(pl.col("timestamp") + timedelta(minutes=minutes * (stamps == "end"))).dt.strftime(spelling),
        value=pl.when(~pl.col("lost")).then((pl.col("wh") * scale).round(6)),
    )
    if shape == "wide":
        table = table.pivot("meter_id", index=["timestamp", "time"], values="value").drop("timestamp")
    else:
        if shape != "by meter":
            table = table.sort("timestamp", "meter_id", descending=shape == "newest first")
        # A gap has no row where the stamps can do without it.
        table = table.filter(~pl.col("lost")) if "z" in spelling else table
        table = table.select("meter_id", "time", "value")
    check(
        write(table, tmp_path, form),
        zone,
        half_hours(frame, minutes),
        unit=unit,
        stamps=stamps,
        day_first=True,
    )


@in_blocks
@given(
    change=st.sampled_from([change for change in CHANGES if "Santiago" not in change[0]]),
    minutes=st.sampled_from([15, 30]),
    labels=st.sampled_from(["starts", "ends", "numbers"]),
    form=FORMS,
    seed=st.integers(0, 99),
)
def test_days_in_rows(tiny_blocks, tmp_path, change, minutes, labels, form, seed):
    zone, day = change
    frame = population(zone, day, minutes, seed).with_columns(date=pl.col("timestamp").dt.date())
    at = pl.col("timestamp").dt.hour().cast(pl.Int64) * 60 + pl.col("timestamp").dt.minute()
    if labels == "numbers":
        frame = frame.with_columns(label=pl.int_range(pl.len()).over("meter_id", "date"))
        names = [f"P{n + 1}" for n in range(1500 // minutes)]
    else:
        # One column cannot hold the two readings of the autumn hour.
        frame = frame.with_columns(label=at // minutes)
        frame = frame.with_columns(lost=pl.col("lost") | (pl.len().over("meter_id", "date", "label") > 1))
        times = range(minutes * (labels == "ends"), 1440 + (labels == "ends"), minutes)
        names = [f"{time // 60:02}:{time % 60:02}" for time in times]
    kwh = pl.when(~pl.col("lost")).then(pl.col("wh") / 1000)
    cells = (kwh.filter(pl.col("label") == n).first().alias(name) for n, name in enumerate(names))
    table = frame.group_by("meter_id", "date", maintain_order=True).agg(cells)
    check(write(table, tmp_path, form), zone, half_hours(frame, minutes), unit="kWh")


@pytest.mark.parametrize("minutes", [15, 30])
@pytest.mark.parametrize("seed", range(2))
def test_shuffled_channels_with_repeats_and_corrections(tiny_blocks, tmp_path, minutes, seed):
    frame = population("UTC", "2024-06-01", minutes, seed)
    sent = pl.lit(datetime(2024, 7, 1, tzinfo=UTC))
    imports = frame.with_columns(channel=pl.lit("Import"), wh=pl.col("wh") + 600, updated_at=sent)
    exports = frame.filter(~pl.col("lost")).with_columns(channel=pl.lit("Export"), wh=600, updated_at=sent)
    early = imports.sample(100, seed=seed).with_columns(wh=9, updated_at=sent - timedelta(hours=1))
    gas = imports.with_columns(channel=pl.lit("Gas"))
    rows = pl.concat([imports, exports, early, gas, imports.sample(50, seed=seed)], how="vertical_relaxed")
    rows = rows.drop("lost").sample(fraction=1, shuffle=True, seed=seed)
    # Export that begins late or ends early is a panel put up or taken down, so keep away from the ends.
    inner = pl.col("timestamp").is_between(
        datetime(2024, 5, 30, 3, tzinfo=UTC), datetime(2024, 6, 2, 20, tzinfo=UTC)
    )
    found = read(write(rows, tmp_path, "csv"), "UTC", "30min").filter(inner)
    expected = half_hours(frame, minutes).filter(inner)
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False, abs_tol=1e-5)


@pytest.mark.parametrize("minutes", [10, 30, 60])
def test_registers(tiny_blocks, tmp_path, minutes):
    frame = population("Europe/London", "2024-10-27", minutes, 0).with_columns(
        wh=pl.col("wh").abs() // 3, lost=False
    )
    total = (pl.col("wh").cum_sum() - pl.col("wh")).over("meter_id")
    table = frame.select(
        "meter_id", pl.col("timestamp").dt.replace_time_zone(None), wh=(total + 980_000) % 10**6
    )
    expected = half_hours(frame.filter(pl.col("timestamp") < pl.col("timestamp").max()), minutes)
    check(write(table, tmp_path, "csv"), "Europe/London", expected, cumulative=True, wraps_at=10**6)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_holes_are_never_taken_for_a_coarser_step(share):
    frame = population("UTC", "2024-06-01", 30, 0)
    frame = frame.with_columns(lost=np.random.default_rng(1).random(len(frame)) < share)
    check(frame.filter(~pl.col("lost")).drop("lost"), "UTC", half_hours(frame, 30))


@pytest.mark.parametrize("meters", [3, 300, 70_000])
def test_parts_merge_by_meter_and_keep_their_order(meters):
    meter = np.random.default_rng(0).integers(0, meters, 5000, np.int32)
    rows = Rows(meter=meter, line=np.arange(len(meter)))
    merged = Rows.merged([rows.take(slice(first, first + 1000)).by_meter() for first in range(0, 5000, 1000)])
    np.testing.assert_array_equal(merged["line"], np.argsort(meter, kind="stable"))
