"""The CSV kernel against Arrow, and the JSON Lines kernel against Python's own parser."""

import json
import random
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from loadkin import _core
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.kernel_columns import as_arrow
from loadkin.meters.files.sheets.sheet import Wanted
from loadkin.meters.files.sheets.text import CsvSheet

TIMES = [pa.timestamp(unit, zone) for unit in ("s", "us", "ns") for zone in ("UTC", None)]
KINDS = [None, pa.float32(), pa.float64(), pa.int64(), *TIMES]


def plain_cell(rng, kind, mark="."):
    if kind is None:
        return rng.choice(["", "a", "NA", "Zähler 7", "MAC000001", "MAC000002", "x" * 70, str(rng.random())])
    if kind == pa.int64():
        return str(rng.randint(-(10 ** rng.randint(0, 16)), 10 ** rng.randint(0, 17)))
    if pa.types.is_floating(kind):
        value = rng.uniform(-1, 1) * 10 ** rng.randint(-6, 9)
        return rng.choice([f"{value:.{rng.randint(0, 12)}f}", repr(value), f"{value:.3E}"]).replace(".", mark)
    time = datetime(1970, 1, 1) + timedelta(seconds=rng.randrange(130 * 365 * 86400))
    text = time.isoformat(rng.choice("T "), rng.choice(["minutes", "seconds"]))
    if kind.unit != "s" and len(text) > 16:
        text += f".{rng.randrange(10**9):09}"[: rng.choice([0, 2, 4, 7, 7 if kind.unit == "us" else 10])]
    return text + (rng.choice(["Z", "+01:00", "-0930", "+13", "-00:00"]) if kind.tz else "")


def damaged(rng, text):
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice(["", *'0123456789"\r\n\t ,;.+-eETZ:\\{}']) + text[at + rng.randint(0, 1) :]


def both_ways(text, kinds, separator=",", mark=".", unread=()):
    sheet = CsvSheet(Document("a.csv", lambda: None), None, ["\n"], separator, spaces=False)
    types = {at: kinds[at] for at in reversed(range(len(kinds))) if at not in unread}
    wanted, block = Wanted(0, len(kinds), types, mark), bytearray(text.encode())
    if (ours := sheet._parse_regular(block, wanted)) is None:
        return False
    (ours, count), (arrows, arrows_count) = ours, sheet._parse(block, wanted)
    assert (count, list(ours.lines), len(arrows.malformed)) == (arrows_count, list(arrows.lines), 0), text
    assert list(ours.columns) == list(arrows.columns)
    for at, column in ours.columns.items():
        assert column.equals(arrows.columns[at]), (text, at)
    return True


def random_csv(rng, rows):
    kinds = rng.choices(KINDS, k=rng.randint(2, 5))
    separator, mark = rng.choice([",.", ";,", "\t.", "|."])
    quotes, end = [rng.choice(["", "", '"']) for _ in kinds], rng.choice(["\n", "\r\n"])

    def cell(kind, quote):
        return (
            quote + (rng.choice(["", "NaN"]) if rng.random() < 0.05 else plain_cell(rng, kind, mark)) + quote
        )

    lines = [separator.join(map(cell, kinds, quotes)) for _ in range(rows)]
    return end.join(lines) + rng.choice([end, ""]), kinds, separator, mark, rng.choice([(), (0,), (1,)])


@pytest.mark.parametrize("seed", range(5))
def test_regular_csv_is_read_by_the_kernel_as_arrow_reads_it(seed):
    rng = random.Random(seed)
    for rows in [1, 2, 3, 30] * 10 + [1500]:
        assert both_ways(*random_csv(rng, rows))


@pytest.mark.parametrize("seed", range(5))
def test_damaged_csv_is_read_as_arrow_reads_it_or_is_left_to_arrow(seed):
    rng, read = random.Random(seed), []
    for _ in range(600):
        text, *form = random_csv(rng, rng.randint(1, 3))
        read.append(both_ways(damaged(rng, text), *form))
    assert 0.1 < np.mean(read) < 0.9


@pytest.mark.parametrize(
    "time",
    ["2023-02-29 00:00", "2024-02-30 00:00", "2024-13-01 00:00", "2024-01-00 00:00", "2024-01-01 24:00"],
)
def test_an_impossible_time_is_left_to_arrow(time):
    assert both_ways("a,2024-02-29 23:59\n", [None, pa.timestamp("s")])
    assert not both_ways(f"a,{time}\n", [None, pa.timestamp("s")])


def json_columns(text, keys, kinds):
    parts, lines, malformed, *_ = _core.json_columns(
        np.frombuffer(text.encode(), np.uint8), keys, list(map(str, kinds))
    )
    return list(map(as_arrow, parts, kinds)), list(lines), list(malformed)


@pytest.mark.parametrize("seed", range(5))
def test_a_json_line_is_read_the_same_whatever_line_came_before(seed):
    rng = random.Random(seed)
    for _ in range(400):
        texts = ["a", 'say "b"', "é\\", "", "M" * 20]
        records = [
            {
                "id": rng.choice(texts),
                "more": rng.choice([1, 1, "x", None]),
                "kwh": rng.choice([0.25, -3, 1e-7, None]),
            }
            for _ in range(3)
        ]
        first, second, third = (
            json.dumps(one, separators=(",", ": " if seed % 2 else ":")) for one in records
        )
        lines = [first, damaged(rng, second).replace("\n", " "), third]
        expected = {}
        for number, line in enumerate(lines, 1):
            try:
                expected[number] = json.loads(line, parse_float=str, parse_int=str)
            except ValueError:
                continue
        columns, numbers, malformed = json_columns("\n".join(lines), ["id", "kwh"], [None, None])
        assert (numbers, malformed) == ([*expected], [] if 2 in expected else [2]), lines
        for key, column in zip(("id", "kwh"), columns, strict=True):
            assert column.to_pylist() == [record.get(key) for record in expected.values()], lines


@pytest.mark.parametrize("kind", KINDS[1:], ids=str)
def test_json_values_have_their_type_unless_one_does_not_fit_it(kind):
    rng = random.Random(0)
    cells = [plain_cell(rng, kind) for _ in range(500)]
    quote = '"' if kind in TIMES else ""
    text = "".join(f'{{"v":{quote}{cell}{quote}}}\n' for cell in cells) + '{"v":null}\n'
    (column,), *_ = json_columns(text, ["v"], [kind])
    assert column.equals(pa.array([*cells, None]).cast(kind))
    (column,), *_ = json_columns(text + '{"v":"n/a"}', ["v"], [kind])
    assert column.to_pylist() == [*cells, None, "n/a"]
