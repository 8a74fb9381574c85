import io
from pathlib import Path

import pyarrow.parquet as pq

from loadkin.meters.store import Store
from tests.loads import held

SLOT = 950_000


def readings_of(store):
    """As a new process would read them."""
    return held(Store.open(getattr(store, "location", store)).readings.snapshot())


def files_of(store, table="readings"):
    return sorted(Path(store.location, table).glob("*.parquet"))


def traces(store, text):
    """The files that hold the text, be it in their name, their bytes or their compressed columns."""
    return [
        path
        for path in Path(store.location).rglob("*")
        if path.is_file()
        and (text in path.name or any(text.encode(form) in _content(path) for form in ("utf-8", "utf-32-le")))
    ]


def _content(path):
    data = path.read_bytes()
    return (
        data + str(pq.read_table(io.BytesIO(data)).to_pylist()).encode() if data.endswith(b"PAR1") else data
    )
