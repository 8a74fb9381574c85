"""Known readings, written under random layouts.

With the layout they come back exactly. Without it they come back exactly too, or the file is refused with an
option that leads on to them.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np
import polars as pl
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from loadkin import ReadSettings, read
from loadkin.errors import InputError
from loadkin.meters.clock import zone_named
from loadkin.meters.files.layouts.model import Column, Layout, TableLayout, TimeLayout
from loadkin.meters.files.layouts.toml import as_toml

DAYS = [
    ("UTC", "2024-05-03"),
    ("Europe/Madrid", "2024-03-30"),
    ("Europe/London", "2024-10-26"),
    ("America/Denver", "2023-12-31"),
]
METERS = ["0071234567", "HX-2"]
STAMPS = [
    "%Y-%m-%d %H:%M",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%Y%m%d%H%M",
    "%y%m%d%H%M",
    "%Y-%m-%dT%H:%M%z",
]
NAMES = {
    "known": {"meter": "Meter ID", "time": "Time", "import": "Import", "export": "Export", "net": "Usage"},
    "foreign": {"meter": "Kohde", "time": "Aika", "import": "Osto", "export": "Myynti", "net": "Kulutus"},
}


@dataclass
class Style:
    day: tuple
    minutes: int
    shape: str
    names: dict
    stamp: str
    parts: bool
    ends: bool
    unit: str
    unit_in: str
    flags: tuple | None
    separator: str
    title: bool
    extra: bool
    form: str
    seed: int


STYLES = st.builds(
    Style,
    day=st.sampled_from(DAYS),
    minutes=st.sampled_from([15, 30, 60]),
    shape=st.sampled_from(["long", "wide", "channels in rows", "channels in columns"]),
    names=st.sampled_from([NAMES["known"], NAMES["known"], NAMES["foreign"]]),
    stamp=st.sampled_from(STAMPS),
    parts=st.booleans(),
    ends=st.booleans(),
    unit=st.sampled_from(["kWh", "Wh", "kW"]),
    unit_in=st.sampled_from(["name", "name", "column", "row", "nowhere"]),
    flags=st.sampled_from([None, ("Actual", "Missing"), ("1", "9")]),
    separator=st.sampled_from(",;\t"),
    title=st.booleans(),
    extra=st.booleans(),
    form=st.sampled_from(["text", "text", "json"]),
    seed=st.integers(0, 99),
)


def truth(style):
    """Two whole local days of each meter: start, Wh in, Wh out, and whether the reading is lost."""
    zone, step = zone_named(style.day[0]), timedelta(minutes=style.minutes)
    first, stop = (
        (datetime.fromisoformat(style.day[1]) + timedelta(days)).replace(tzinfo=zone).astimezone(UTC)
        for days in (0, 2)
    )
    random, netted = np.random.default_rng(style.seed), "channels" in style.shape
    return [
        (
            meter,
            first + n * step,
            *random.integers(1, [900, 400]) * [1, netted],
            style.flags and random.random() < 0.1,
        )
        for meter, n in product(METERS, range((stop - first) // step))
    ]


def time_cells(style, start):
    at = (start + timedelta(minutes=style.minutes * style.ends)).astimezone(zone_named(style.day[0]))
    if style.parts:
        return [
            (part.title(), Column(role=part), getattr(at, part))
            for part in ("year", "month", "day", "hour", "minute")
        ]
    form = style.stamp if style.stamp.startswith("%y") else None
    return [(style.names["time"], Column(role="time", format=form), at.strftime(style.stamp))]


def written(style, readings):
    """Rows of (name, the layout's column, cell)."""
    names, rows = style.names, {}
    per_wh = {"kWh": 1e-3, "Wh": 1, "kW": 0.06 / style.minutes}[style.unit]

    def value(label, wh, lost, **details):
        text = f"{0 if lost else wh * per_wh:g}".replace(".", "," if style.separator == ";" else ".")
        label = f"{label} ({style.unit})" if style.unit_in == "name" else label
        return label, Column(role="value", unit=style.unit, **details), text

    def flag(label, lost, of=None):
        meanings = dict(zip(style.flags or (), ("valid", "missing"), strict=False))
        return (
            [(label, Column(role="flag", labels=meanings, of=of), style.flags[int(lost)])]
            if style.flags
            else []
        )

    for meter, start, taken, given_back, lost in readings:
        opening = time_cells(style, start)
        opening += [("Unit", Column(role="unit"), style.unit)] * (style.unit_in == "column")
        opening += [("Price EUR", Column(role="ignore"), str(start.hour))] * style.extra
        own = [(names["meter"], Column(role="meter"), meter), *opening, *flag("Quality", lost)]
        ways = ("import", taken), ("export", given_back)
        if style.shape == "wide":
            cell = value(meter, taken, lost, meter=meter)
            key = f"{cell[0]} {style.unit}" if style.unit_in == "row" and style.form == "text" else cell[0]
            rows.setdefault(start, opening).extend([cell, *flag(f"{meter} quality", lost, key)])
        elif style.shape == "channels in rows":
            column = Column(role="channel", labels={names[way]: way for way, _ in ways})
            for way, wh in ways:
                rows[meter, start, way] = [*own, ("Kind", column, names[way]), value(names["net"], wh, lost)]
        elif style.shape == "channels in columns":
            rows[meter, start] = [*own, *(value(names[way], wh, lost, sign=way) for way, wh in ways)]
        else:
            rows[meter, start] = [*own, value(names["net"], taken, lost)]
    return list(rows.values())


def save(style, rows, folder):
    header, table = [[name for name, _, _ in rows[0]]], TableLayout(path="data.rows")
    if style.form == "json":
        text = json.dumps({"data": {"rows": [{name: cell for name, _, cell in row} for row in rows]}})
    else:
        header += [[style.unit * (column.role == "value") for _, column, _ in rows[0]]] * (
            style.unit_in == "row"
        )
        above = [["Export of readings"], []] * style.title
        lines = [*above, *header, *([str(cell) for _, _, cell in row] for row in rows)]
        text, table = (
            "\n".join(map(style.separator.join, lines)),
            TableLayout(skip=len(above), header_rows=len(header)),
        )
    time = TimeLayout(
        zone=style.day[0],
        order="month" if style.stamp.startswith("%m") else "day",
        stamps="end" if style.ends else "start",
    )
    keys = (" ".join(cells).strip() for cells in zip(*header, strict=True))
    columns = {key: column for key, (_, column, _) in zip(keys, rows[0], strict=True)}
    (folder / "readings").write_text(text)
    (folder / "layout.toml").write_text(
        as_toml(Layout(kind="readings", table=table, time=time, columns=columns))
    )


def answers(style):
    """What a user who knows the file gives, for each option that a refusal may name."""
    names = style.names
    ways = [
        f"{names[way]} ({style.unit})" if style.unit_in == "name" else names[way]
        for way in ("import", "export")
    ]
    if style.shape == "channels in rows":
        ways = [names["import"], names["export"]]
    channels = {"import_channels": (ways[0],), "export_channels": (ways[1],)}
    return {
        "--unit": {"unit": style.unit},
        "--stamps": {"stamps": "end" if style.ends else "start"},
        "--day-first or": {"month_first" if style.stamp.startswith("%m") else "day_first": True},
        "--time-format": {"time_format": style.stamp},
        "--time-column": {"time_column": names["time"]},
        "--missing-flags": {"missing_flags": style.flags and style.flags[1:]},
        "--decimal": {"decimal": "comma" if style.separator == ";" else "point"},
        "--channel-column": {"channel_column": "Kind", **channels},
        "--import-channels": channels,
        "--meter-column": {"wide": True} if style.shape == "wide" else {"meter_column": names["meter"]},
    }


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(STYLES)
def test_readings_come_back_exactly_or_are_refused(tmp_path, style):
    readings = truth(style)
    save(style, written(style, readings), tmp_path)
    known = [
        (meter, start, (taken - back) / 1000) for meter, start, taken, back, lost in readings if not lost
    ]
    expected = pl.DataFrame(known, ["meter_id", "timestamp", "kwh"], orient="row")

    def check(**options):
        found = read(tmp_path / "readings", style.day[0], f"{style.minutes}min", ReadSettings(**options))
        assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False, abs_tol=1e-6)

    check(layout=str(tmp_path / "layout.toml"))
    given, left = {}, answers(style)
    while True:
        try:
            check(save_layout=tmp_path / "proposed.toml", **given)
            break
        except InputError as error:
            if not (named := [option for option in left if option in str(error)]):
                raise
        given |= left.pop(named[0])
    event(f"read after {len(answers(style)) - len(left)} questions")
    check(layout=str(tmp_path / "proposed.toml"))
