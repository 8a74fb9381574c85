"""The stores and files that benchmarks run on."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import loadkin
from benchmarks.harness import SHARED, kept

LONDON = SHARED / "data" / "london"


def simulated(meters: int, days: int) -> Path:
    return kept(f"store-{meters}x{days}", lambda path: loadkin.simulate(meters, days, seed=7, store=path))


def london() -> Path:
    def make(path: Path) -> None:
        store = loadkin.init(path, "Europe/London", holidays="GB-ENG")
        loadkin.import_readings(LONDON / "readings.parquet", store)
        loadkin.weather(LONDON / "temperature.parquet", store)

    return kept("store-london", make)


@contextmanager
def fresh_copy(store: Path) -> Iterator[Path]:
    """A store with the same readings and nothing else kept. Its files are links, so it costs no room."""
    with tempfile.TemporaryDirectory(dir=store.parent) as folder:
        yield Path(
            shutil.copytree(
                store, Path(folder, "store"), copy_function=lambda old, new: Path(new).hardlink_to(old)
            )
        )
