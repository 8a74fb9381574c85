"""The stores and files that benchmarks run on."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import loadkin
from benchmarks.harness import SHARED, kept

LONDON = SHARED / "data" / "london"
SEED = 7


def simulated(meters: int, days: int) -> Path:
    return kept(f"store-{meters}x{days}", lambda path: loadkin.simulate(meters, days, seed=SEED, store=path))


def real(name: str) -> Path:
    """All the readings and temperatures of `london` or `cambridge`."""
    folder = SHARED / "data" / name

    def make(path: Path) -> None:
        task = json.loads((folder / "task.json").read_text())
        store = loadkin.init(path, task["timezone"], f"{task['minutes']}min", task["holidays"])
        loadkin.import_readings(folder / "readings.parquet", store)
        loadkin.weather(folder / "temperature.parquet", store)

    return kept(f"store-{name}", make)


@contextmanager
def fresh_copy(store: Path) -> Iterator[Path]:
    """A store with the same readings and nothing else kept. Its files are links, so it costs no room."""
    with tempfile.TemporaryDirectory(dir=store.parent) as folder:
        yield Path(
            shutil.copytree(
                store, Path(folder, "store"), copy_function=lambda old, new: Path(new).hardlink_to(old)
            )
        )
