import polars as pl
import pytest

from loadkin.meters.clock import Clock
from loadkin.meters.files.series import spool
from loadkin.meters.files.sheets import formats, text
from loadkin.meters.files.source import Source
from loadkin.settings.reading import ReadSettings


@pytest.fixture
def file(tmp_path):
    def write(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def load():
    """Reads into half-hours: {meter: {"01 00:30": kWh}} by UTC day of the month and time."""
    from loadkin import read

    def run(inputs, timezone="UTC", **options):
        frame = read(inputs, timezone, "30min", ReadSettings(**options))
        frame = frame.with_columns(pl.col("timestamp").dt.strftime("%d %H:%M"))
        found = {}
        for meter, at, kwh in frame.iter_rows():
            found.setdefault(meter, {})[at] = round(kwh, 4)
        return found

    return run


@pytest.fixture(scope="session")
def account():
    def run(inputs, timezone="UTC", **options):
        source = Source(inputs, ReadSettings(**options), Clock(timezone, 30))
        list(source)
        return source.account

    return run


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Cuts even small files into many blocks, which wait on disk."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(text, "BLOCK_ROWS", 1)
    monkeypatch.setattr(formats, "BATCH_CELLS", 300)
    monkeypatch.setattr(spool, "BLOCK_ROWS", 100)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 2000)
