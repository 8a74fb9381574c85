"""From files to a committed store, against pyarrow only reading the long CSV into a matrix."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import SHARED, Result, Size, Usage, kept, loadkin, python

_SLOTS = 17_520
_FIRST = 1_704_067_200
_ISO = "%Y-%m-%dT%H:%M:%SZ"

# Typed columns, dictionary-encoded IDs, all threads and a scatter for each block. It checks nothing.
_PEER = """
import sys
import numpy as np, pyarrow as pa, pyarrow.compute as pc, pyarrow.csv as csv
types = {"meter_id": pa.dictionary(pa.int32(), pa.string()), "timestamp": pa.timestamp("s", "UTC"),
         "kwh": pa.float32()}
table = csv.read_csv(sys.argv[1], convert_options=csv.ConvertOptions(column_types=types))
table = table.unify_dictionaries()
first, last = (end.value for end in pc.min_max(table["timestamp"]).values())
matrix = np.full((len(table["meter_id"].chunk(0).dictionary), (last - first) // 1800 + 1), np.nan, np.float32)
for meter, seconds, kwh in (batch.columns for batch in table.to_batches()):
    slot = (np.from_dlpack(seconds.view(pa.int64())) - first) // 1800
    matrix[np.from_dlpack(meter.indices), slot] = np.from_dlpack(kwh)
"""


def _kwh(meters: int, slots: range) -> np.ndarray:
    """Meters x slots, in whole Wh and about as hard to compress as homes' readings."""
    random = np.random.default_rng(slots.start)
    return np.round(random.gamma(1.5, 0.14, (meters, len(slots))), 3).astype(np.float32)


def _ids(meters: int) -> pl.Series:
    return pl.Series("meter_id", [f"MAC{number:06}" for number in range(meters)])


def _times(slots: range) -> pl.Series:
    return pl.Series("timestamp", (_FIRST + 1800 * np.array(slots)) * 1000).cast(pl.Datetime("ms", "UTC"))


def _long(meters: int, slots: range, *, by_time: bool = False, spelling: str = _ISO) -> pl.DataFrame:
    meter, slot = np.indices((meters, len(slots)), np.int32)
    order = "F" if by_time else "C"
    return pl.DataFrame(
        [
            _ids(meters).gather(meter.ravel(order)),
            _times(slots).dt.strftime(spelling).gather(slot.ravel(order)),
            pl.Series("kwh", _kwh(meters, slots).ravel(order)),
        ]
    )


def _by_time(meters: int, path: Path) -> None:
    with path.open("wb") as file:
        for first in range(0, _SLOTS, 240):
            _long(meters, range(first, first + 240), by_time=True).write_csv(file, include_header=not first)


def _shuffled(meters: int, path: Path) -> None:
    _long(meters, range(_SLOTS)).sample(fraction=1, shuffle=True, seed=0).write_csv(path)


def _european(meters: int, path: Path) -> None:
    frame = _long(meters, range(_SLOTS), spelling="%d.%m.%Y %H:%M")
    frame.write_csv(path, separator=";", decimal_comma=True)


def _wide(meters: int, path: Path) -> None:
    frame = pl.DataFrame(_kwh(meters, range(_SLOTS)), schema=_ids(meters).to_list(), orient="col")
    frame.insert_column(0, _times(range(_SLOTS))).write_csv(path, datetime_format=_ISO)


def _days(meters: int, path: Path) -> None:
    labels = [f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in range(48)]
    keys = (
        _ids(meters)
        .to_frame()
        .join(
            _times(range(0, _SLOTS, 48)).dt.date().to_frame("date"), how="cross", maintain_order="left_right"
        )
    )
    keys.hstack(pl.DataFrame(_kwh(meters, range(_SLOTS)).reshape(-1, 48), labels, orient="row")).write_csv(
        path
    )


_WRITERS: dict[str, Callable[[int, Path], None]] = {
    "long CSV by meter": lambda meters, path: _long(meters, range(_SLOTS)).write_csv(path),
    "long CSV by time": _by_time,
    "a meter a column": _wide,
    "a day a row": _days,
    "long CSV, 31.01.2024 and decimal commas": _european,
    "long CSV shuffled": _shuffled,
    "JSON Lines": lambda meters, path: _long(meters, range(_SLOTS)).write_ndjson(path),
}


def _file(shape: str, meters: int) -> Path:
    name = f"reading-{list(_WRITERS).index(shape)}-{meters}.csv"
    return kept(name, lambda path: _WRITERS[shape](meters, path))


def _import(path: Path, *options: str) -> tuple[Usage, int]:
    """What the command took, and the store's bytes."""
    from loadkin import init

    with TemporaryDirectory() as folder:
        store = init(Path(folder, "store"), "Europe/London", holidays="GB-ENG").location
        usage = loadkin("import", path, "--store", store, *options)
        return usage, sum(file.stat().st_size for file in Path(store).rglob("*") if file.is_file())


def shapes(size: Size) -> Iterator[Result]:
    """The best of three new processes, start-up included. Other shapes face the long CSV's peer."""
    meters = 1142 if size == "large" else 60
    for shape in [shape for shape in _WRITERS if shape != "JSON Lines"]:
        same = shape if shape in ("long CSV by time", "long CSV shuffled") else "long CSV by meter"
        path, options = _file(shape, meters), ("--unit", "kWh", "--file-timezone", "UTC")
        pairs = [(_import(path, *options)[0], python("-c", _PEER, _file(same, meters))) for _ in range(3)]
        ours, peer = (min(side, key=lambda usage: usage.seconds) for side in zip(*pairs, strict=True))
        work = f"Import {meters * _SLOTS / 1e6:.0f}M readings, {shape}"
        yield Result(work, ours.seconds, "pyarrow, to a matrix only", peer.seconds, ours.megabytes)


def json_lines(size: Size) -> Iterator[Result]:
    meters = 1142 if size == "large" else 60
    paths = _file("JSON Lines", meters), _file("long CSV by meter", meters)
    pairs = [[_import(path)[0] for path in paths] for _ in range(3)]
    ours, csv = (min(side, key=lambda usage: usage.seconds) for side in zip(*pairs, strict=True))
    work = f"Import {meters * _SLOTS / 1e6:.0f}M readings, JSON Lines"
    yield Result(work, ours.seconds, "the same import from CSV", csv.seconds, ours.megabytes)


def _nem12(meters: int, path: Path) -> None:
    days = _times(range(0, _SLOTS, 48)).dt.strftime("%Y%m%d")
    lines = ["100,NEM12,202501010000,MDP,RETAILER"]
    for number, kwh in enumerate(_kwh(meters, range(_SLOTS))):
        lines.append(f"200,{4100000000 + number},E1,E1,E1,N1,{number},kWh,30,")
        values = (",".join(map(str, day)) for day in kwh.reshape(-1, 48))
        lines += (f"300,{day},{cells},A,,,20250101000000," for day, cells in zip(days, values, strict=True))
    path.write_text("\n".join([*lines, "900"]))


def _green_button(meters: int, path: Path) -> None:
    def entry(address: str, content: str, related: str = "") -> str:
        links = f'<link rel="self" href="{address}"/><link rel="related" href="{related}"/>'
        return f"<entry>{links}<content>{content}</content></entry>"

    entries = [entry("ReadingType/1", "<ReadingType><uom>72</uom></ReadingType>")]
    for number, kwh in enumerate(_kwh(meters, range(_SLOTS))):
        readings = "".join(
            f"<IntervalReading><timePeriod><duration>1800</duration><start>{_FIRST + 1800 * slot}</start>"
            f"</timePeriod><value>{1000 * value:.0f}</value></IntervalReading>"
            for slot, value in enumerate(kwh.tolist())
        )
        stream = f"UsagePoint/{number}/MeterReading/1"
        entries.append(entry(f"UsagePoint/{number}", "<UsagePoint/>"))
        entries.append(entry(stream, "<MeterReading/>", "ReadingType/1"))
        entries.append(entry(f"{stream}/IntervalBlock/1", f"<IntervalBlock>{readings}</IntervalBlock>"))
    path.write_text(f'<feed xmlns="http://www.w3.org/2005/Atom">{"".join(entries)}</feed>')


def formats(size: Size) -> Iterator[Result]:
    """Each in a size that people have. A workbook holds a million rows, and Green Button a few homes."""
    writers: dict[str, tuple[str, int, Callable[[int, Path], object]]] = {
        "NEM12": ("nem12", 20, _nem12),
        "Green Button": ("xml", 1, _green_button),
        "Parquet": ("parquet", 60, lambda meters, path: _long(meters, range(_SLOTS)).write_parquet(path)),
        "Excel": ("xlsx", 1, lambda meters, path: _long(meters, range(_SLOTS)).write_excel(path)),
    }
    for name, (suffix, meters, write) in writers.items():
        meters *= 10 if size == "large" else 1
        usage, _ = _import(kept(f"reading-{meters}.{suffix}", partial(write, meters)))
        yield usage.result(f"Import {meters * _SLOTS:,} readings, {name}")
    meters = 1142 if size == "large" else 60
    usage, _ = _import(_file("long CSV by meter", meters), "--dry-run")
    yield usage.result(f"Import {meters * _SLOTS:,} readings, long CSV, --dry-run")


def memory(size: Size) -> Iterator[Result]:
    meters = 11_420 if size == "large" else 600
    usage, _ = _import(_file("long CSV by time", meters))
    work = f"Import {meters * _SLOTS / 1e6:.0f}M readings, long CSV by time"
    yield Result(work, usage.seconds, megabytes=usage.megabytes)


def london(size: Size) -> Iterator[Result]:
    path = SHARED / "data/london/readings.parquet"
    if path.exists():
        usage, stored = _import(path)
        each = stored / pl.scan_parquet(path).select(pl.len()).collect().item()
        note = f"{each:.2f} bytes a reading stored"
        yield Result(
            "Import London's 40M readings, Parquet", usage.seconds, megabytes=usage.megabytes, note=note
        )


CASES: dict[str, Callable[[Size], Iterable[Result]]] = {
    "import": shapes,
    "import-json": json_lines,
    "import-formats": formats,
    "import-memory": memory,
    "import-london": london,
}
